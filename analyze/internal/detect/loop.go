package detect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

const (
	// A loop is loopWrites changes within loopWindow, of which at least half bring back what stood before.
	loopWrites = 20
	loopWindow = time.Minute
	// routineLoopWindow takes the place of loopWindow where only routine fields come back. A controller
	// that reconciles every few seconds marks its status as busy and as done, and that is no loop.
	routineLoopWindow = 10 * time.Second
	// loopLapse is how long the log must go on without the loop before it may have ended. Controllers back off for minutes.
	loopLapse = 10 * time.Minute

	// Values are compared only from an actor's third change in the window, which spares ordinary writes the cost.
	firstCompared = 3
	// valuesKept is how many earlier values of a field are remembered, and fieldsKept of how many fields.
	valuesKept, fieldsKept = 12, 64
)

var ownerReferencesPath = object.MetadataPath.Field("ownerReferences")

// loops follows the actors that keep rewriting the object.
type loops struct {
	Paces []*pace `json:"Paces,omitempty"`
	// Found has one row for each actor. It outlasts the pace that raised it.
	Found []*loop `json:"Found,omitempty"`
	// LastBy made the last change.
	LastBy model.Actor `json:"LastBy,omitzero"`
	// DeletedBy ended the object's last life.
	DeletedBy model.Actor `json:"DeletedBy,omitzero"`
}

// pace is an actor's run of changes, with no pause of a loopWindow in it.
type pace struct {
	Actor model.Actor `json:"Actor"`
	Since time.Time   `json:"Since"`
	Count int         `json:"Count"`
	// Turns are the last loopWrites changes.
	Turns  []turn                `json:"Turns"`
	Fields map[model.Path]*swing `json:"Fields,omitempty"`
	// Owners are those that the object has had meanwhile, as kubectl names them, in the order in which it lost them.
	Owners []string `json:"Owners,omitempty"`
}

type turn struct {
	At time.Time `json:"At"`
	// Returns is set if it brought back an earlier value, and Matters if that of a field which is not routine.
	Returns bool `json:"Returns,omitempty"`
	Matters bool `json:"Matters,omitempty"`
}

// swing is how one field has changed during a pace.
type swing struct {
	Hashes  []uint64 `json:"Hashes"`
	Returns int      `json:"Returns,omitempty"`
}

type loop struct {
	Row model.Finding `json:"Row"`
	// LastTurn is when the actor last brought a value back.
	LastTurn time.Time `json:"LastTurn"`
}

func (l *loops) detect(s inspection, e timeline.Result) {
	if e.By.Creates {
		l.detectRemaking(s, e.By)
		return
	}
	if e.Request == nil || e.After == model.Absent || !e.By.Known() {
		return
	}
	l.noteCalm(e)
	changes := loopable(s, e)
	if len(changes) == 0 {
		return
	}
	answers := l.LastBy.Differs(e.By.Actor)
	l.LastBy = e.By.Actor
	if answers && isBuiltIn(e.By.Actor) {
		return
	}
	p := l.paceOf(e.By)
	returned := p.take(e.By.At, changes)
	if len(returned) > 0 && p.loops() {
		l.report(e.By, p, func() model.Finding { return p.describe(s, e.By, returned) })
	}
}

// detectRemaking counts a delete and a create by one user as two writes, of which the second brings the object back.
func (l *loops) detectRemaking(s inspection, by *timeline.Write) {
	if !l.DeletedBy.SameUser(by.Actor) || isBuiltIn(by.Actor) || !isProfiled(s.Object()) {
		return
	}
	p := l.paceOf(by)
	p.add(turn{At: by.At})
	p.add(turn{At: by.At, Returns: true, Matters: true})
	if !p.loops() {
		return
	}
	l.report(by, p, func() model.Finding {
		row := s.newFinding(model.KindLoop, model.Medium, by, "", model.Absent, model.Absent)
		row.Cause = model.CauseRemaking
		return row
	})
}

// loopable returns the changes that count towards a loop. The routine ones of Kubernetes's
// own controllers do not, since they only pass on what happens to other objects. Nor do a deploy tool's reports of its runs.
func loopable(s inspection, e timeline.Result) []timeline.Change {
	if !isBuiltIn(e.By.Actor) && !tool.KeepingBooksIn(s.Object()).Known() {
		return e.Leaves
	}
	var changes []timeline.Change
	for _, c := range e.Leaves {
		if c.QuietedBy == "" && !c.Path.Within(object.StatusPath) {
			changes = append(changes, c)
		}
	}
	return changes
}

func (l *loops) paceOf(by *timeline.Write) *pace {
	l.Paces = slices.DeleteFunc(l.Paces, func(p *pace) bool { return by.At.Sub(p.Turns[len(p.Turns)-1].At) > loopWindow })
	for _, p := range l.Paces {
		if !p.Actor.Differs(by.Actor) {
			return p
		}
	}
	started := &pace{Actor: by.Actor, Since: by.At}
	l.Paces = append(l.Paces, started)
	return started
}

// take adds a turn, and returns those of its changes that bring back an earlier value.
func (p *pace) take(at time.Time, changes []timeline.Change) (returned []timeline.Change) {
	next := turn{At: at}
	for _, c := range changes {
		p.noteOwner(c)
		if p.Count+1 >= firstCompared && !c.ListKey && p.bringsBack(c) {
			returned = append(returned, c)
			next.Returns, next.Matters = true, next.Matters || c.QuietedBy == ""
		}
	}
	p.add(next)
	return returned
}

func (p *pace) add(next turn) {
	p.Count++
	p.Turns = append(p.Turns[max(len(p.Turns)+1-loopWrites, 0):], next)
}

// bringsBack notes a change, and reports whether the field has had its new value before. Any new order counts,
// since the list holds what it held.
func (p *pace) bringsBack(c timeline.Change) bool {
	field := p.Fields[c.Path]
	if field == nil && len(p.Fields) >= fieldsKept {
		return false
	}
	if field == nil {
		if p.Fields == nil {
			p.Fields = map[model.Path]*swing{}
		}
		field = &swing{}
		p.Fields[c.Path] = field
	}
	returns := c.Reorder || slices.Contains(field.Hashes, xxhash.Sum64String(string(c.New)))
	if returns {
		field.Returns++
	}
	field.Hashes = append(field.Hashes[max(len(field.Hashes)+1-valuesKept, 0):], xxhash.Sum64String(string(c.Old)))
	return returns
}

func (p *pace) noteOwner(c timeline.Change) {
	const mostOwners = 3
	if !c.Path.Within(ownerReferencesPath) || c.Reorder || c.New != model.Absent || len(p.Owners) == mostOwners {
		return
	}
	kind := strings.ToLower(object.Text(c.Old, "kind"))
	if group, _, grouped := strings.Cut(object.Text(c.Old, "apiVersion"), "/"); grouped {
		kind += "." + group
	}
	owner := kind + "/" + object.Text(c.Old, "name")
	if !slices.Contains(p.Owners, owner) {
		p.Owners = append(p.Owners, owner)
	}
}

func (p *pace) loops() bool {
	if len(p.Turns) < loopWrites {
		return false
	}
	var returns, matter int
	for _, t := range p.Turns {
		if t.Returns {
			returns++
		}
		if t.Matters {
			matter++
		}
	}
	took := p.Turns[loopWrites-1].At.Sub(p.Turns[0].At)
	return matter >= loopWrites/2 && took <= loopWindow || returns >= loopWrites/2 && took <= routineLoopWindow
}

// report raises the actor's finding, or brings it up to date. It keeps the write that raised it, and so its id.
func (l *loops) report(by *timeline.Write, p *pace, describe func() model.Finding) {
	i := slices.IndexFunc(l.Found, func(known *loop) bool { return !known.Row.Differs(by.Actor) })
	if i < 0 {
		i, l.Found = len(l.Found), append(l.Found, &loop{Row: describe()})
	}
	found := l.Found[i]
	found.LastTurn = by.At
	found.Row.State, found.Row.FixedBy = model.StateOpen, ""
	found.Row.WriteCount, found.Row.Lived = p.Count, by.At.Sub(p.Since)
}

// describe words the loop of a pace whose last write has brought back some values.
func (p *pace) describe(s inspection, by *timeline.Write, returned []timeline.Change) model.Finding {
	c := p.telling(returned)
	row := s.newFinding(model.KindLoop, model.Medium, by, c.Path, cloned(c.Old), cloned(c.New))
	row.Atomic = c.Atomic()
	if author := s.Field(c.Path).Author(); author != nil && author.Differs(by.Actor) {
		row.Other, row.OtherAuditID = author.Actor, author.AuditID
	}
	if len(p.Owners) == 2 {
		row.Cause, row.Detail = model.CauseTwoOwners, strings.Join(p.Owners, " and ")
	} else if c.Reorder {
		row.Cause = model.CauseOrder
	}
	return row
}

// telling picks the field that has come back most often, and a routine one only if there is no other.
func (p *pace) telling(returned []timeline.Change) timeline.Change {
	weight := func(c timeline.Change) int {
		if c.QuietedBy != "" {
			return p.Fields[c.Path].Returns
		}
		return p.Fields[c.Path].Returns + p.Count
	}
	return slices.MaxFunc(returned, func(a, b timeline.Change) int { return cmp.Compare(weight(a), weight(b)) })
}

// noteCalm fixes a loop once its actor writes again, a window after its last turn, and leaves the field alone.
func (l *loops) noteCalm(e timeline.Result) {
	for _, known := range l.Found {
		row := &known.Row
		if row.State != model.StateOpen || row.Differs(e.By.Actor) {
			continue
		}
		if row.Path != "" && e.Changes(row.Path) {
			known.LastTurn = e.By.At
		} else if e.By.At.Sub(known.LastTurn) >= loopWindow {
			row.State, row.FixedBy = model.StateFixed, e.By.AuditID
		}
	}
}

func (l *loops) end(_ inspection, deletion *timeline.Write) {
	if deletion != nil {
		l.DeletedBy = deletion.Actor
	}
	for _, known := range l.Found {
		if deletion != nil && known.Row.State == model.StateOpen {
			known.Row.State, known.Row.FixedBy = model.StateFixed, deletion.AuditID
		}
	}
}

func (l *loops) finish(s inspection) {
	for _, known := range l.Found {
		row := known.Row
		if row.State == model.StateOpen {
			row.LapsesAt = known.LastTurn.Add(loopLapse)
		}
		s.emit(row)
	}
}

// cloned frees a value from the body that it is a part of, and would keep alive.
func cloned(v model.Value) model.Value { return model.Value(strings.Clone(string(v))) }
