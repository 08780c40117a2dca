package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// applyServerSide applies the manifest, with the take-overs that each tool makes before or after that.
func (d Deploy) applyServerSide(live object.Document, asked model.Value) (Played, error) {
	if d.Normalises() {
		// The zero values that the Go type adds are left out, since the server reads them as unset.
		asked = object.FoldStringData(asked)
		listed := d.Kind.Cursor(asked)
		isListed := func(path model.Path) bool { return listed.At(path) != model.Absent }
		asked = d.Kind.Blend(asked, d.writer().throughGoType(asked), isListed)
	}
	target := d.Target(live.Body)
	if target.DropsLastApplied() && object.Field(live.Body, lastAppliedKey...) != model.Absent {
		live.Body = object.WithField(live.Body, lastAppliedKey, model.Absent)
	}
	live.Entries = d.takeOver(live.Entries, func(e object.Entry) bool { return target.TakesOver(e.ManagerKey) })
	played, err := d.apply(live, asked)
	if err != nil || played.Refused() || !d.tool().Deploys.MigratesClientSide {
		return played, err
	}
	return d.migrate(played, asked)
}

// Normalises reports whether the tool passes the manifest through its Go type, which drops the fields that it lacks.
func (d Deploy) Normalises() bool { return d.tool().Deploys.Normalises && d.Kind.BuiltIn }

func (d Deploy) apply(live object.Document, asked model.Value) (Played, error) {
	w, played := d.writer(), Played{Verb: model.VerbPatch, Request: asked}
	merged, err := w.Apply(live, asked, d.Force)
	played.Conflicts = ConflictsIn(err)
	if played.Refused() {
		return played, nil
	}
	if err != nil {
		return played, err
	}
	if path := d.Kind.ForbiddenNull(merged.Body); path != "" {
		played.Refusal = &Refusal{Reason: "the apply leaves " + path.String() + " null, which its CRD does not allow; " +
			"that happens when it sends null, or drops the last entry of a map or list that stays"}
		return played, nil
	}
	played.Refusal = d.unreadableBy(live.Entries, merged.Body)
	if played.Refused() {
		return played, nil
	}
	played.Result = object.Document{Body: w.Stored(live.Body, w.Decoded(merged.Body)), Entries: merged.Entries}
	return played, nil
}

// unreadableBy refuses an apply whose result the field manager cannot read in the API version of every entry, as it must.
func (d Deploy) unreadableBy(entries []object.Entry, merged model.Value) *Refusal {
	merged = d.Kind.Through(object.VersionOf(d.Manifest), merged)
	for _, entry := range entries {
		version := entry.APIVersion[strings.LastIndex(entry.APIVersion, "/")+1:]
		if path := d.Kind.Undeclared(version, merged); path != "" {
			return &Refusal{Reason: "managedFields has an entry of " + entry.Manager + " in " + version + ", which has no place for " + path.String()}
		}
	}
	return nil
}

// ConflictsIn lists the fields over which an apply failed, if it failed over any.
func ConflictsIn(err error) (conflicts []model.Conflict) {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsConflict(err) || refusal.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range refusal.ErrStatus.Details.Causes {
		conflict := model.Conflict{Path: cause.Field}
		_, _ = fmt.Sscanf(cause.Message, "conflict with %q", &conflict.Manager) // the conflict holds without a name
		conflicts = append(conflicts, conflict)
	}
	return conflicts
}

// TakesOver reports whether the tool makes some other entry's fields its own, and so removes those that its manifest lacks.
func (d Deploy) TakesOver(live object.Document) bool {
	if !d.ServerSide {
		return false
	}
	target, migrates := d.Target(live.Body), d.tool().Deploys.MigratesClientSide
	return slices.ContainsFunc(live.Entries, func(e object.Entry) bool {
		return target.TakesOver(e.ManagerKey) || migrates && appliedClientSide(e)
	})
}

func holdsLastApplied(e object.Entry) bool {
	return e.Subresource == "" && object.Field(e.Fields, "f:metadata", "f:annotations", "f:"+model.LastAppliedAnnotation) != model.Absent
}

func appliedClientSide(e object.Entry) bool {
	return e.Operation == model.OperationUpdate && holdsLastApplied(e)
}

// migrate is what kubectl does after an apply: it takes the client-side applier's fields, and applies again.
func (d Deploy) migrate(first Played, asked model.Value) (Played, error) {
	live := first.Result
	if !slices.ContainsFunc(live.Entries, appliedClientSide) {
		return first, nil
	}
	// The server keeps the annotation up to date under this one name, so there it is given a keeper.
	hasKeeper := slices.ContainsFunc(live.Entries, func(e object.Entry) bool { return holdsLastApplied(e) && !appliedClientSide(e) })
	if d.Manager == model.ServerSideManager && !hasKeeper {
		live.Entries = append(slices.Clone(live.Entries), object.Entry{
			ManagerKey: model.ManagerKey{Manager: model.LastAppliedManager, Operation: model.OperationApply}, APIVersion: live.APIVersion(),
			Fields: object.WithField(model.Absent, []string{"f:metadata", "f:annotations", "f:" + model.LastAppliedAnnotation}, "{}"),
		})
	}
	live.Entries = d.takeOver(live.Entries, appliedClientSide)
	second, err := d.apply(live, asked)
	if second.Refused() {
		return first, nil // kubectl only warns
	}
	return second, err
}

// takeOver merges the chosen entries into the tool's own.
func (d Deploy) takeOver(entries []object.Entry, chosen func(object.Entry) bool) []object.Entry {
	own := model.ManagerKey{Manager: d.Manager, Operation: model.OperationApply}
	var kept, taken []object.Entry
	for _, entry := range entries {
		if chosen(entry) || entry.ManagerKey == own {
			entry.ManagerKey = own
			taken = append(taken, entry)
		} else {
			kept = append(kept, entry)
		}
	}
	if len(taken) == 0 {
		return entries
	}
	merged := taken[0]
	merged.Fields = object.Held(taken, own)
	return append(kept, merged)
}
