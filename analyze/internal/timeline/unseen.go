package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// maxUnseenPerActor bounds the state of an object that is written for months and never seen.
const maxUnseenPerActor = 8

// remember keeps a write whose effect the log does not show.
func (l *incarnation) remember(r *Request, uncompleted bool) {
	var alike []int
	for i, u := range l.Unseen {
		sameWriter := u.By.Actor == r.By.Actor && u.By.Key() == r.By.Key()
		if sameWriter && u.By.Method == r.By.Method && u.Uncompleted == uncompleted && !u.By.Creates {
			alike = append(alike, i)
		}
	}
	if len(alike) >= maxUnseenPerActor {
		oldest, second := l.Unseen[alike[0]], l.Unseen[alike[1]]
		second.From, second.Several = oldest.From, true
		l.Unseen = slices.Delete(l.Unseen, alike[0], alike[0]+1)
	}
	l.Unseen = append(l.Unseen, &record.Unseen{By: r.By, From: r.Received, Uncompleted: uncompleted})
}

// forgetUnseen drops the writes whose effect, if they had one, a sight at that time has shown.
func (l *incarnation) forgetUnseen(sightedAt time.Time) {
	for _, u := range l.Unseen {
		u.Overlaps = true
	}
	l.Unseen = slices.DeleteFunc(l.Unseen, func(u *record.Unseen) bool { return u.Spent || u.Until().Before(sightedAt) })
}

func isCompleted(u *record.Unseen) bool { return !u.Uncompleted }

// suspect describes the writer as far as all the candidates agree. With none, it happened by the time given.
func suspect(candidates []*record.Unseen, at time.Time) *Write {
	if len(candidates) == 0 {
		return &Write{At: at, Evidence: model.Inferred}
	}
	by := *candidates[len(candidates)-1].By
	by.Evidence = model.Inferred
	if len(candidates) == 1 && !candidates[0].Several {
		return &by
	}
	by.AuditID, by.Forced, by.Creates = "", nil, false
	for _, c := range candidates {
		by.Candidates = append(by.Candidates, candidate(c.By))
		keepIfEqual(&by.Manager, c.By.Manager)
		keepIfEqual(&by.Username, c.By.Username)
		keepIfEqual(&by.Principal, c.By.Principal)
		keepIfEqual(&by.Deployer, c.By.Deployer)
		keepIfEqual(&by.Operation, c.By.Operation)
		keepIfEqual(&by.Subresource, c.By.Subresource)
		keepIfEqual(&by.Method, c.By.Method)
	}
	return &by
}

// candidate leaves the deployer out, since a write without a body does not show which it was.
func candidate(by *Write) model.Candidate {
	actor := by.Actor
	actor.Deployer = ""
	return model.Candidate{AuditID: by.AuditID, Actor: actor}
}

func keepIfEqual[T ~string](agreed *T, other T) {
	if *agreed != other {
		*agreed = ""
	}
}

func usernames(candidates []model.Candidate) []string {
	var names []string
	for _, c := range candidates {
		if c.Username != "" {
			names = append(names, c.Username)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// doubtUsernames withdraws the name from each holding that another user's unseen write may have ended and begun again.
func (l *incarnation) doubtUsernames() {
	if !l.stale() {
		return
	}
	for _, field := range l.Fields {
		for i, open := range field.Spans {
			if open.Username != "" || open.Candidates != nil {
				l.doubtUsername(&field.Spans[i])
			}
		}
	}
}

func (l *incarnation) doubtUsername(open *Span) {
	for _, u := range l.Unseen {
		if !u.Outstanding() || !u.By.Is(open.ManagerKey) || u.By.Username == open.Username {
			continue
		}
		names := append(slices.Clone(open.Candidates), u.By.Username, cmp.Or(open.Username, u.By.Username))
		slices.Sort(names)
		open.Username, open.Principal = "", ""
		open.Candidates, open.Evidence = slices.Compact(names), model.Inferred
	}
}
