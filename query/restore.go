package query

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/fix"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Restoration undoes the net change of one object, starting from how the object stands at the end of the evidence.
type Restoration struct {
	model.Object
	// Patch is a JSON patch. It tests what it replaces or removes, so the server refuses it if the object has moved on.
	Patch fix.Patch `json:"patch"`
	// Remake brings back an object that was deleted, as it stood before.
	Remake *fix.Step `json:"remake,omitempty"`
	// Left says in sentences what the patch does not restore.
	Left []string `json:"left"`
}

// Restore works out the patches and the manifests that undo a Diff.
func Restore(ctx context.Context, source Source, filter Filter) iter.Seq2[Restoration, error] {
	return func(yield func(Restoration, error) bool) {
		told := map[model.Object]bool{}
		for changes, err := range byObject(Diff(ctx, source, filter, false)) {
			var all []Restoration
			if err == nil {
				all, err = restoreWithHomes(ctx, source, changes, told)
			}
			if err != nil {
				yield(Restoration{}, err)
				return
			}
			for _, r := range all {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

// byObject gathers each run of changes to one object.
func byObject(changes iter.Seq2[Change, error]) iter.Seq2[[]Change, error] {
	return func(yield func([]Change, error) bool) {
		var run []Change
		for change, err := range changes {
			if err != nil {
				yield(nil, err)
				return
			}
			if len(run) > 0 && run[0].Object != change.Object {
				if !yield(run, nil) {
					return
				}
				run = nil
			}
			run = append(run, change)
		}
		if len(run) > 0 {
			yield(run, nil)
		}
	}
}

// restoreWithHomes puts before a deleted object its namespace and its CRD, if those are gone too and have not been told of.
func restoreWithHomes(ctx context.Context, source Source, changes []Change, told map[model.Object]bool) (all []Restoration, _ error) {
	own, err := restore(ctx, source, changes)
	if err != nil || own.Remake == nil {
		return []Restoration{own}, err
	}
	homes := slices.DeleteFunc(own.Homes(), func(home model.Object) bool { return told[home] })
	for _, object := range append(own.Homes(), own.Object) {
		told[object] = true
	}
	gone, err := deletedAmong(ctx, source, homes)
	for _, home := range gone {
		if step, possible := fix.Remake(home, model.Actor{}); possible {
			all = append(all, Restoration{Object: home.Object, Patch: fix.Patch{}, Remake: &step, Left: []string{}})
		}
	}
	return append(all, own), err
}

func restore(ctx context.Context, source Source, changes []Change) (Restoration, error) {
	r := Restoration{Object: changes[0].Object, Patch: fix.Patch{}, Left: []string{}}
	before := slices.MinFunc(changes, func(a, b Change) int { return a.Since.Compare(b.Since) }).Since.Add(-time.Microsecond)
	was, err := source.StateAt(ctx, r.Object, before)
	if err != nil {
		return r, err
	}
	now, err := source.StateAt(ctx, r.Object, time.Time{})
	if changes[0].Op == OpDelete && now.Deleted != nil && isItsOwnersToMake(changes[0], was) {
		r.Left = append(r.Left, "It went with its owner, whose controller makes it again once that is back.")
		return r, err
	}
	if step, possible := fix.Remake(was, model.Actor{}); possible && changes[0].Op == OpDelete && now.Deleted != nil {
		r.Remake = &step
		return r, err
	}
	if reason := unrestorable(changes[0], was, now, before); reason != "" || err != nil {
		r.Left = append(r.Left, reason)
		return r, err
	}
	undo := fix.NewUndo(was.Root, now.Root)
	for _, c := range changes {
		if c.Op == OpUnknown {
			r.Left = append(r.Left, "The log does not show what the write "+string(c.AuditID)+" changed.")
			continue
		}
		if c.Op == model.OpReorder {
			r.Left = append(r.Left, "The items of "+spell.Path(c.Parsed)+" were reordered; they stood as "+string(c.Old)+".")
		} else if c.Op == model.OpSet {
			r.Left = append(r.Left, "The evidence does not show what "+spell.Path(c.Parsed)+" was before.")
		} else if err := undo.Leaf(c.Parsed, c.Old, c.New); err != nil {
			r.Left = append(r.Left, fmt.Sprintf("%s %v.", spell.Path(c.Parsed), err))
		}
	}
	r.Patch = append(r.Patch, undo.Patch()...)
	return r, nil
}

// isItsOwnersToMake recognises an object that Kubernetes deleted along with others, and that only its controller wrote.
func isItsOwnersToMake(deletion Change, was model.ObjectState) bool {
	controlled := gjson.Get(string(was.Document), "metadata.ownerReferences.#(controller==true)").Exists()
	byTool := slices.ContainsFunc(Blame(was), func(leaf Leaf) bool { return tool.OfActor(leaf.Actor()).Known() })
	deployed := slices.ContainsFunc(was.Deployers, func(d model.Deployer) bool { return d.Style.Tool != "" })
	return deletion.WentWith != nil && *deletion.WentWith != "" && controlled && !byTool && !deployed
}

// unrestorable is why no patch can restore an object, if none can.
func unrestorable(first Change, was, now model.ObjectState, before time.Time) string {
	switch {
	case first.Op == OpCreate:
		return "It was created; delete it to undo that."
	case first.IsSecret():
		return "A Secret's values are never stored, so nothing can restore them."
	case first.Op == OpDelete && now.Deleted == nil:
		return "It was deleted, and has been made again; `fieldtrail show --at " + before.Format(time.RFC3339Nano) + "` prints it as it stood."
	case first.Op == OpDelete:
		return "It was deleted, and the evidence does not show the whole object."
	case now.Deleted != nil:
		return "It has been deleted since."
	case was.Document == model.Absent || now.Document == model.Absent || was.Partial || now.Partial:
		return "The evidence does not show the whole object."
	}
	return ""
}
