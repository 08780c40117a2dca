package timeline

import (
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// objectState describes the object. It changes what is known of one that is gone, and so must come last.
func (k *knowledge) objectState() model.ObjectState {
	state := model.ObjectState{Object: k.job.Object, AsOf: k.At}
	if k.Existence == gone {
		past := k.Past
		state.Deleted = authorship(past.DeletedBy)
		k.incarnation = incarnation{Doc: object.Document{Body: past.Body}, Values: past.Values, Partial: past.Partial, Fields: past.Fields}
	}
	state.Evidence, state.Partial, state.OwnersUnknown = k.certainty(), k.Partial, k.untracked()
	for _, u := range k.Unseen {
		if u.Outstanding() {
			state.UnseenWrites++
		}
	}
	if k.Doc.Body == model.Absent {
		return state
	}
	state.Deployers, state.Manifest = k.deployers.List(), k.manifest()
	if state.Deleted != nil {
		state.Deployers = k.Past.Deployers
	}
	if !state.OwnersUnknown {
		state.Entries = managedEntries(k.Doc.Entries)
	}
	asks := k.deployers.Asks()
	state.Root = k.kind().Tree(k.Doc.Body, "")
	k.annotate(&state.Root, asks)
	state.Document = k.kind().Replace(k.Doc.Body, "", k.shown)
	state.Missing = k.missingFields(asks)
	return state
}

func managedEntries(entries []object.Entry) (managed []model.ManagedEntry) {
	for _, entry := range object.InServerOrder(entries) {
		if entry.Guessed {
			entry.Time = ""
		}
		managed = append(managed, model.ManagedEntry{Key: entry.ManagerKey, APIVersion: entry.APIVersion, Time: entry.Time, Fields: entry.Fields})
	}
	return managed
}

// missingFields lists the leaves that are not stored, but were removed or are asked for.
func (k *knowledge) missingFields(asks map[model.Path][]model.AppliedValue) (missing []model.Field) {
	paths := slices.Concat(slices.Collect(maps.Keys(k.Fields)), slices.Collect(maps.Keys(asks)))
	slices.Sort(paths)
	stored := k.kind().Cursor(k.Doc.Body)
	for _, path := range slices.Compact(paths) {
		if stored.At(path) == model.Absent && (k.Fields.At(path).By != nil || asks[path] != nil) {
			field := model.Field{Path: path}
			k.annotate(&field, asks)
			missing = append(missing, field)
		}
	}
	return missing
}

func (k *knowledge) annotate(node *model.Field, asks map[model.Path][]model.AppliedValue) {
	field := k.Fields.At(node.Path)
	node.Value, node.Asks = k.shown(node.Path, node.Value), asks[node.Path]
	for _, open := range field.Spans {
		node.Owners = append(node.Owners, model.Owner{
			ManagerKey: open.ManagerKey, Username: open.Username, Candidates: open.Candidates, Since: open.Since, Evidence: open.Evidence,
			Written: entryTime(k.Doc.Entries, open.ManagerKey),
		})
	}
	if field.By != nil {
		node.Author = authorship(field.By)
		node.Author.Origin, node.Author.Webhook = field.Origin, field.Webhook
		node.Author.Previous = k.shown(node.Path, field.Previous.Value)
	}
	for i := range node.Children {
		k.annotate(&node.Children[i], asks)
	}
}

func authorship(by *Write) *model.Authorship {
	return &model.Authorship{
		Actor: by.Actor, Candidates: by.Candidates, At: by.At, AuditID: by.AuditID,
		Method: by.Method, Origin: model.OriginRequest, Evidence: by.Evidence,
	}
}
