package detect

import (
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// longestRound is how far apart two deletions by one program may be, and still be rounds of one fight. A janitor may run daily.
const longestRound = 25 * time.Hour

// relapses follows a program that deletes the object each time that it is back. Making it once more then fixes nothing.
type relapses struct {
	// Deleter ended the object's last life at DeletedAt, against its maker's wish. Round is how long after its deletion before that.
	Deleter   model.Actor   `json:"Deleter,omitzero"`
	DeletedAt time.Time     `json:"DeletedAt,omitzero"`
	Round     time.Duration `json:"Round,omitempty"`
	// Awaited is a repeated loss of an object that is back for now. It is emitted when the object or the evidence ends.
	Awaited *model.Loss `json:"Awaited,omitempty"`
}

// note marks a loss that repeats the last one. The loss is nil for an ordinary end.
func (r *relapses) note(loss *model.Loss) {
	last := *r
	*r = relapses{}
	if loss == nil || !loss.Draft.IsMachine() || loss.Draft.IsControlPlane() {
		return
	}
	r.Deleter, r.DeletedAt = loss.Draft.Actor, loss.Draft.At
	if last.Deleter.SameUser(r.Deleter) && r.DeletedAt.Sub(last.DeletedAt) <= longestRound {
		loss.Draft.Cause, r.Round = model.CauseRepeated, r.DeletedAt.Sub(last.DeletedAt)
	}
}

// await holds back a repeated loss whose object has been made again, and reports whether it is one.
func (r *relapses) await(loss *model.Loss) bool {
	if loss.Draft.Cause != model.CauseRepeated {
		return false
	}
	r.Awaited = loss
	return true
}

// emitAwaited leaves the loss open unless the object has ended again, which is then a loss of its own or none.
func (r *relapses) emitAwaited(s inspection, endedAgain bool) {
	loss := r.Awaited
	if loss == nil {
		return
	}
	if !endedAgain {
		loss.Draft.State, loss.Draft.FixedBy = model.StateOpen, ""
		loss.Draft.LapsesAt = loss.RemadeAt.Add(max(loopLapse, 2*r.Round))
	}
	s.emitFact(model.Fact{Loss: loss})
	r.Awaited = nil
}
