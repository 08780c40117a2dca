package detect

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// blocks holds a finding for each stored field over which a write that did not send it was refused as invalid.
type blocks []model.Finding

func (b *blocks) open(s inspection, r timeline.Request) {
	if r.Attempted == model.Absent {
		return
	}
	sent := sentBy(s, r)
	stored := s.Kind().Diff(model.Absent, s.Document().Body)
	unsent := slices.DeleteFunc(stored, func(leaf object.Delta) bool { return leaf.EmptyMap || sent(leaf.Path) })
	var reported []model.Path
	for _, objection := range r.Objections {
		for _, leaf := range blockers(s, r, objection, sent, unsent) {
			if slices.Contains(reported, leaf.Path) {
				continue
			}
			reported = append(reported, leaf.Path)
			row := s.newFinding(model.KindBlocked, model.Medium, r.By, leaf.Path, leaf.New, model.Absent)
			row.Evidence, row.Companion, row.Atomic = s.Certainty().Weakest(model.Replayed), leaf.ListKey, leaf.Atomic()
			field := s.Field(leaf.Path)
			if !leaf.Default && field.Origin != model.OriginServer {
				row.Other, row.OtherAuditID = holderOf(field, r.By)
			}
			*b = append(*b, row)
		}
	}
}

// holderOf prefers an owner other than the writer, whose own share would have gone with its manifest.
func holderOf(field timeline.Field, by *timeline.Write) (_ model.Actor, auditID string) {
	rival := field.Rival(by)
	if rival != nil && rival.IsActor() {
		return rival.Actor(), ""
	}
	if author := field.Author(); author != nil {
		return author.Actor, author.AuditID
	}
	return model.Actor{}, ""
}

// sentBy tells what is in a request, or in the manifest from which it was made.
func sentBy(s inspection, r timeline.Request) func(model.Path) bool {
	kind, manifest := s.Kind(), object.LastApplied(r.Sent)
	// A patch made from a manifest leaves out what already stands, and may not carry the manifest.
	var last *intent.Intent
	lacksManifest := manifest == model.Absent && r.Verb == model.VerbPatch && r.By.Method != model.MethodApply
	for _, wanted := range s.Intents() {
		if lacksManifest && wanted.By.Manager == r.By.Manager {
			last = wanted
		}
	}
	return func(path model.Path) bool {
		return r.Sends(path) || kind.Has(manifest, path) || last != nil && last.Asks(kind, path) && kind.Has(r.Attempted, path)
	}
}

// exclusion matches the server's ways of saying that two fields cannot stand together.
var exclusion = regexp.MustCompile(`more than (1|one)|(only|exactly|most) one|\bboth\b|mutually exclusive|not be (specified|set) when`)

// blockers picks, of the unsent leaves, those that an objection is about: the field that it names, or a sibling.
func blockers(
	s inspection, r timeline.Request, objection model.Objection, sent func(model.Path) bool, unsent []object.Delta,
) []object.Delta {
	kind := s.Kind()
	named := kind.Validated(r.Attempted, objection.Field)
	pick := func(fits func(object.Delta) bool) []object.Delta {
		picked := slices.DeleteFunc(slices.Clone(unsent), func(leaf object.Delta) bool { return !fits(leaf) })
		if set := slices.DeleteFunc(slices.Clone(picked), func(leaf object.Delta) bool { return leaf.Default }); len(set) > 0 {
			return set
		}
		return picked
	}
	stays := func(leaf object.Delta) bool { return kind.Has(r.Attempted, leaf.Path) }
	switch item := named.Parent(); {
	case named == "":
		return nil
	case !sent(named) && kind.Has(s.Document().Body, named):
		return pick(func(leaf object.Delta) bool { return leaf.Path.Within(named) })
	case objection.Reason == "FieldValueDuplicate" || objection.Rule == "must be unique":
		value, _ := kind.Lookup(r.Attempted, named)
		return pick(func(leaf object.Delta) bool {
			inSiblingItem := leaf.Path.Parent().Parent() == item.Parent() && leaf.Path.Key() == named.Key()
			return inSiblingItem && object.Equal(leaf.New, value) && stays(leaf)
		})
	case objection.Reason == "FieldValueRequired" && item.Key() == "" && !sent(item):
		// An item that could do without the field while it was alone.
		return pick(func(leaf object.Delta) bool { return leaf.Path.Within(item) && stays(leaf) })
	case !exclusion.MatchString(objection.Rule):
		return nil
	}
	// The rule may name the rival, beside the field or within it. Else it is another member of a union, and so a struct.
	words := strings.FieldsFunc(objection.Rule, func(r rune) bool { return !unicode.IsLetter(r) })
	rivals := func(parent model.Path, fits func(member, leaf model.Path) bool) []object.Delta {
		return pick(func(leaf object.Delta) bool {
			if leaf.Path == parent || !leaf.Path.Within(parent) {
				return false
			}
			member := leaf.Path.Below(parent)
			return stays(leaf) && !sent(member) && fits(member, leaf.Path)
		})
	}
	isNamed := func(member, _ model.Path) bool { return slices.Contains(words, member.Key()) }
	if found := slices.Concat(rivals(named.Parent(), isNamed), rivals(named, isNamed)); len(found) > 0 {
		return found
	}
	isStruct := func(member, leaf model.Path) bool { return member != leaf }
	if found := rivals(named, isStruct); len(found) > 0 {
		return found
	}
	return rivals(named.Parent(), isStruct)
}

// resolve ends a block when its field changes, or its writer gets a write through.
func (b *blocks) resolve(s inspection, e timeline.Result) {
	*b = slices.DeleteFunc(*b, func(row model.Finding) bool {
		switch {
		case e.Changes(row.Path):
			s.resolve(row, model.ResolutionRemoved, e.By)
		case e.Request == nil || e.By.Manager != row.Manager || e.By.Differs(row.Actor) || e.By.Subresource != "":
			return false
		case e.After == model.Absent:
			s.resolve(row, model.ResolutionUnknown, e.By)
		default:
			s.resolve(row, model.ResolutionYielded, e.By)
		}
		return true
	})
}

func (b *blocks) end(s inspection, deletion *timeline.Write) {
	for _, row := range *b {
		s.resolve(row, model.ResolutionRemoved, deletion)
	}
	*b = nil
}
