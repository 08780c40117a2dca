package detect

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// mostMakers bounds how many makers and releases are remembered.
const mostMakers = 4

// losses follows who wants the object, and drafts a finding when it ends without them. Package cause completes or drops the draft.
type losses struct {
	// Makers created or deployed the object in its present life, the latest last.
	Makers []maker `json:"Makers,omitempty"`
	// Releases have had it in its present life, the latest last.
	Releases []model.Application `json:"Releases,omitempty"`
	// Withdrawn is set once a maker has asked for an object to go that somebody else had deleted first.
	Withdrawn bool `json:"Withdrawn,omitempty"`
	// Pending is the last loss, which lasts until the object is made again.
	Pending  *model.Loss `json:"Pending,omitempty"`
	Relapses relapses    `json:"Relapses,omitzero"`
}

type maker struct {
	model.Actor
	AuditID string     `json:"AuditID,omitempty"`
	Tool    model.Tool `json:"Tool,omitempty"`
	Deploys bool       `json:"Deploys,omitempty"`
}

func (m maker) tool() *tool.Tool { return tool.Named(m.Tool, m.Manager) }

// isController allows for a pipeline that deploys under a manager of its own choosing.
func (m maker) isController() bool {
	return m.Tool == "" && tool.ClassOf(m.Actor) == model.ClassController
}

// is reports whether a write is the maker's. A tool that prunes is one writer, whoever runs it.
func (m maker) is(by model.Actor) bool {
	return m.SameUser(by) || m.tool().Deploys.Prunes && m.tool() == tool.OfActor(by)
}

func (l *losses) note(s inspection, e timeline.Result) {
	if e.By.Creates {
		l.emitPending(s, e.By)
	}
	if e.Request == nil || e.By.Subresource != "" || e.By.IsBuiltIn() || !isProfiled(s.Object()) {
		return
	}
	client := tool.Of(e.By.Manager, e.Request.UserAgent)
	next := maker{Actor: e.By.Actor, AuditID: e.By.AuditID, Tool: client.Name, Deploys: e.By.Applies() || client.Deploys.Prunes}
	// A controller that applies a few fields of its own does not make the object.
	if e.By.Creates || next.Deploys && !e.By.Deletes() && !next.isController() {
		others := slices.DeleteFunc(l.Makers, func(m maker) bool { return !m.Differs(next.Actor) })
		l.Makers = others[max(len(others)+1-mostMakers, 0):]
		l.Makers = append(l.Makers, next)
	}
	if client.Releases() {
		l.noteRelease(client.ApplicationOf(s.Document().Body))
		l.noteRelease(client.ApplicationOf(e.After))
	}
}

func (l *losses) noteRelease(release model.Application) {
	if release.Name == "" {
		return
	}
	others := slices.DeleteFunc(l.Releases, func(known model.Application) bool { return known == release })
	l.Releases = others[max(len(others)+1-mostMakers, 0):]
	l.Releases = append(l.Releases, release)
}

// noteReturn sees to an object that is back although the log lacks its create.
func (l *losses) noteReturn(s inspection, at time.Time) {
	if s.Deleter() == nil {
		l.emitPending(s, &timeline.Write{At: at})
	}
}

// noteDelete sees a maker ask for the object to go after all, as an uninstall does once it has deleted the CRD or the namespace.
func (l *losses) noteDelete(s inspection, r *timeline.Request) {
	first := cmp.Or(s.Deleter(), s.Deletion())
	if r.Verb != model.VerbDelete || r.DryRun || first == nil || first.AuditID == r.AuditID {
		return
	}
	if l.Pending != nil && (maker{Actor: l.Pending.Draft.Other, Tool: tool.OfActor(l.Pending.Draft.Other).Name}).is(r.By.Actor) {
		l.Pending = nil
	}
	if wanting, known := l.wanting(s); known && wanting.is(r.By.Actor) {
		l.Withdrawn = true
	}
}

// emitPending takes the write that made the object again, or nil if it is still gone.
func (l *losses) emitPending(s inspection, remade *timeline.Write) {
	loss := l.Pending
	if loss == nil {
		return
	}
	if remade != nil {
		loss.Remaker, loss.RemadeAt = remade.Actor, remade.At
		loss.Draft.State, loss.Draft.FixedBy = model.StateFixed, remade.AuditID
	}
	l.Pending = nil
	if remade == nil || !l.Relapses.await(loss) {
		s.emitFact(model.Fact{Loss: loss})
	}
}

func (l *losses) end(s inspection, deletion *timeline.Write) {
	l.Relapses.emitAwaited(s, deletion != nil)
	if deletion == nil {
		l.emitPending(s, nil)
		return
	}
	// An object that was thought gone can end a second time, and that is the same loss.
	if l.Pending == nil && !l.Withdrawn {
		l.Pending = l.draft(s, cmp.Or(s.Deleter(), deletion))
		l.Relapses.note(l.Pending)
	}
	l.Makers, l.Releases, l.Withdrawn = nil, nil, false
}

// allMakers adds the deployers that only a snapshot or a release record has shown.
func (l *losses) allMakers(s inspection) []maker {
	all := slices.Clone(l.Makers)
	for _, asked := range s.Intents() {
		shown := maker{Actor: asked.By.Actor, AuditID: asked.By.AuditID, Tool: asked.ToolName, Deploys: true}
		logged := slices.ContainsFunc(l.Makers, func(m maker) bool { return m.Deploys && m.Manager == shown.Manager })
		if asked.By.Subresource == "" && !logged && !shown.isController() && !isBuiltIn(shown.Actor) {
			all = append(all, shown)
		}
	}
	return all
}

// wanting picks the maker who speaks for the object: a pipeline before a person's hotfix, and either before its creator.
func (l *losses) wanting(s inspection) (_ maker, known bool) {
	all := l.allMakers(s)
	for _, fits := range []func(maker) bool{
		func(m maker) bool { return m.Deploys && !m.ByHand() && !m.isController() },
		func(m maker) bool { return m.Deploys },
		func(maker) bool { return true },
	} {
		for _, m := range slices.Backward(all) {
			if fits(m) {
				return m, true
			}
		}
	}
	return maker{}, false
}

// draft returns nil where the object's own evidence shows that its end is ordinary.
func (l *losses) draft(s inspection, asked *timeline.Write) *model.Loss {
	wanting, known := l.wanting(s)
	if !known || !isProfiled(s.Object()) || asked.Subresource == "eviction" || isDisposable(s, wanting) {
		return nil
	}
	direct := asked.Known() && !asked.IsBuiltIn() && !asked.WithDefinition
	var releases []model.Application
	if direct && (wanting.is(asked.Actor) || slices.ContainsFunc(l.allMakers(s), func(m maker) bool { return m.prunes(asked.Actor) })) {
		if len(l.Releases) < 2 || !wanting.tool().Releases() || wanting.tool() != tool.OfActor(asked.Actor) {
			return nil
		}
		releases = l.Releases
	}
	row := s.newFinding(model.KindDeleted, model.Medium, asked, "", model.Absent, model.Absent)
	row.Other, row.OtherAuditID, row.State, row.Mechanism = wanting.Actor, wanting.AuditID, model.StateOpen, model.MechanismDelete
	if wanting.Deploys {
		row.Forecast = model.ForecastRevert
	}
	row.ID = s.idOf(row)
	return &model.Loss{Draft: row, ByController: wanting.isController(), Adoption: lastAdoption(s), Releases: releases}
}

// noteRecordWrite tells package cause when a release is worked on.
func noteRecordWrite(s inspection, r *timeline.Request) {
	if s.Object().IsReleaseRecord() && !r.DryRun && r.Verb != model.VerbDelete && r.Succeeded() {
		s.emitFact(model.Fact{RecordWrite: &model.RecordWrite{At: r.By.At, Actor: r.By.Actor}})
	}
}

// prunes reports whether a delete is that of a pipeline which deploys the object.
func (m maker) prunes(by model.Actor) bool { return m.Deploys && !m.ByHand() && m.is(by) }

// isDisposable recognises what nobody means to keep. A namespace that was only created is told of by what was in it.
func isDisposable(s inspection, wanting maker) bool {
	id, body := s.Object(), s.Document().Body
	finished := slices.Contains([]string{"Succeeded", "Failed", "Completed"}, object.Text(body, "status", "phase")) ||
		id.Resource == "jobs" && (condition(body, "Complete").Get("status").Str == "True" ||
			condition(body, "Failed").Get("status").Str == "True")
	replaced := id.IsPod() && object.Field(body, "metadata", "ownerReferences") != model.Absent
	unnamed := object.Text(body, "metadata", "generateName") != ""
	isHook := wanting.tool().Deploys.IsHook
	return finished || replaced || unnamed || isHook != nil && isHook(tool.Target{Manifest: body}) || id.IsNamespace() && !wanting.Deploys
}

// lastAdoption returns the last write that gave the object one of its owners, or nil.
func lastAdoption(s inspection) (last *model.Ending) {
	owners := object.WithField(model.Absent, ownerReferencesPath.Keys(), object.Field(s.Document().Body, "metadata", "ownerReferences"))
	for _, leaf := range s.Kind().Diff(model.Absent, owners) {
		by := s.Field(leaf.Path).By
		if by != nil && (last == nil || by.At.After(last.At)) {
			last = &model.Ending{At: by.At, AuditID: by.AuditID, Actor: by.Actor, Evidence: by.Evidence}
		}
	}
	return last
}
