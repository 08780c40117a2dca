package model

import "time"

// Edit is a write by which somebody changed what an object asks for. Statuses and the work of built-in controllers are none.
type Edit struct {
	Object Object    `json:"object"`
	Seq    int       `json:"seq"`
	At     time.Time `json:"ts"`
	// AuditID is empty for a change whose request the log lacks.
	AuditID string `json:"audit_id"`
	Actor
	Evidence Evidence `json:"evidence"`
	Creates  bool     `json:"creates"`
	Deletes  bool     `json:"deletes"`
	// Fields is empty where the log does not show what the write changed.
	Fields []EditedField `json:"fields"`
}

// EditedField is a leaf that an edit changed. A long value is replaced by its digest.
type EditedField struct {
	Path Path  `json:"path"`
	Old  Value `json:"old"`
	New  Value `json:"new"`
}

// Unseen reports whether the edit changed the object in a way that the log does not show.
func (e *Edit) Unseen() bool { return !e.Creates && !e.Deletes && len(e.Fields) == 0 }
