package query

import (
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Leaf is one field at one moment: its value, its owners, and the write that set or removed it.
type Leaf struct {
	model.Object
	Path   string      `json:"path"`
	Value  model.Value `json:"value"`
	Owners []Owner     `json:"owners"`
	// OwnersUnknown is set when managedFields was never seen, so that Owners may lack some.
	OwnersUnknown bool       `json:"owners_unknown"`
	Parsed        model.Path `json:"-"`

	// The author's columns are null where the evidence does not show that write.
	Manager    Text              `json:"manager"`
	Username   Text              `json:"username"`
	Candidates []model.Candidate `json:"candidates"`
	At         *time.Time        `json:"ts"`
	AuditID    Text              `json:"audit_id"`
	Method     Text              `json:"method"`
	Origin     Text              `json:"origin"`
	Webhook    Text              `json:"webhook"`
	Previous   model.Value       `json:"previous_value"`

	// Evidence is the weakest grade among the value, its author and its owners.
	Evidence model.Evidence `json:"evidence"`

	Principal Text `json:"principal"`
}

// Actor is the leaf's author.
func (l Leaf) Actor() model.Actor { return actor(l.Manager, l.Username, l.Principal) }

// Owner is a holder of a leaf, and whose write made it one.
type Owner struct {
	Holder
	Username   Text      `json:"username"`
	Candidates []string  `json:"candidates"`
	Since      time.Time `json:"since,omitzero"`
	// Written is when the manager last changed any of its fields, as managedFields has it.
	Written  time.Time      `json:"written,omitzero"`
	Evidence model.Evidence `json:"evidence"`
}

// Blame lists the leaves of an object's state in the order of its document.
func Blame(state model.ObjectState) []Leaf {
	var leaves []Leaf
	for _, field := range leavesOf(state.Root) {
		leaves = append(leaves, LeafOf(state, field))
	}
	return leaves
}

func leavesOf(field model.Field) []model.Field {
	if len(field.Children) == 0 && field.Path != "" {
		return []model.Field{field}
	}
	var leaves []model.Field
	for _, child := range field.Children {
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}

// LeafOf describes one field of an object's state.
func LeafOf(state model.ObjectState, field model.Field) Leaf {
	leaf := Leaf{
		Object: state.Object, Path: field.Path.String(), Parsed: field.Path, Value: field.Value,
		Owners: []Owner{}, OwnersUnknown: state.OwnersUnknown, Evidence: state.Evidence,
	}
	weaken := func(evidence model.Evidence) {
		if evidence != "" {
			leaf.Evidence = leaf.Evidence.Weakest(evidence)
		}
	}
	for _, owner := range field.Owners {
		leaf.Owners = append(leaf.Owners, Owner{
			Holder(owner.ManagerKey), Text(owner.Username), owner.Candidates, owner.Since.UTC(), owner.Written.UTC(), owner.Evidence,
		})
		weaken(owner.Evidence)
	}
	if author := field.Author; author != nil {
		leaf.Manager, leaf.Username, leaf.Candidates = Text(author.Manager), Text(author.Username), author.Candidates
		leaf.Principal = Text(author.Who())
		leaf.AuditID, leaf.Method, leaf.Previous = Text(author.AuditID), Text(author.Method), author.Previous
		leaf.Origin, leaf.Webhook = Text(author.Origin), Text(author.Webhook)
		if !author.At.IsZero() {
			leaf.At = new(author.At.UTC())
		}
		weaken(author.Evidence)
	}
	return leaf
}
