package detect

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// overridden is the last round of an override's thread, as the object now stands.
type overridden struct {
	judge
	*thread
	path model.Path
}

// override gives the state of an override. That depends on which side works from a manifest, and so will write again.
func (j judge) override(path model.Path, t *thread) model.FindingState {
	o := overridden{j, t, path}
	winner, loser := intentOf(j.inspection, t.Actor), o.intentOfLoser()
	switch {
	case j.final && areRivalApplications(t.Actor, t.Other) && (j.GaveUp(t.Actor.Deployer) || j.GaveUp(t.Other.Deployer)):
		return model.StateFixed
	case loser != nil:
		return o.whereLoserDeploys(winner, loser)
	case winner != nil && areRivalApplications(t.Actor, t.Other):
		return o.whereRivalIsSilent(winner)
	case winner != nil:
		return o.whereWinnerDeploys(winner)
	}
	return o.whereNeitherDeploys()
}

// lastRound is the step of the thread's last override.
func (o overridden) lastRound() int { return o.Seq }

func (o overridden) intentOfLoser() *intent.Intent {
	if own := intentOf(o.inspection, o.Other); own != nil {
		return own
	}
	intents := o.Intents()
	if o.OtherCreated && len(intents) > 0 {
		return intents[len(intents)-1] // whoever deploys the object speaks for the one who made it
	}
	return nil
}

// winnerWroteLast reports whether nobody else has changed the field since the override.
func (o overridden) winnerWroteLast() bool {
	last := o.Field(o.path).By
	return last == nil || !last.Differs(o.Actor)
}

// stillLost reports whether the winner has had the last word, and has not put the lost value back.
func (o overridden) stillLost() bool { return o.winnerWroteLast() && !o.is(o.path, o.Lost) }

// whereLoserDeploys is open until the loser's manifest has caught up with what is stored, and no deploy would change that.
func (o overridden) whereLoserDeploys(winner, loser *intent.Intent) model.FindingState {
	hasNotDeployedSince := loser.By.Seq < o.lastRound()
	if hasNotDeployedSince && o.stillLost() && !o.Ignores(loser, o.path) {
		return model.StateOpen
	}
	if o.unmet(loser, o.path) || o.wouldChange(loser, o.path) {
		return model.StateOpen
	}
	return openIf(winner != nil && o.wouldChange(winner, o.path))
}

// whereRivalIsSilent cannot tell an object that has moved from one whose other application is yet to come back, until time has passed.
func (o overridden) whereRivalIsSilent(winner *intent.Intent) model.FindingState {
	last := o.Field(o.path).By
	if last != nil && winner.Heard().Sub(last.At) >= intent.LongestSilence {
		return model.StateFixed
	}
	return model.StateUnknown
}

// whereWinnerDeploys is open while the loss stands, or the winner's next deploy would bring it about again.
func (o overridden) whereWinnerDeploys(winner *intent.Intent) model.FindingState {
	if o.Ignores(winner, o.path) {
		// A rule that goes by owner may cover the field again, and still not the loser's next write.
		return openIf(!o.WouldIgnore(winner, o.path, o.Other.Manager) && !o.is(o.path, o.Lost))
	}
	asked, typ := o.judge.Kind().Lookup(winner.Manifest, o.path)
	if o.stillLost() {
		return openIf(!o.wasDropped(asked) && !o.wasSuperseded())
	}
	// An autoscaler that happens to want the manifest's count has not won.
	stillAsksForCount := o.Autoscaler && asked != model.Absent && typ.Same(asked, o.Put)
	return openIf(stillAsksForCount || o.wouldChange(winner, o.path))
}

// wasDropped reports whether the winner has since taken the field out of its manifest. A value that was reset by
// the override itself was never in it.
func (o overridden) wasDropped(asked model.Value) bool {
	field := o.Field(o.path)
	wasReset := field.Origin == model.OriginServer && field.By.Seq == o.lastRound()
	return asked == model.Absent && o.Put != model.Absent && !wasReset
}

// wasSuperseded reports whether a later release has made a person's change moot. A controller will want its value again.
func (o overridden) wasSuperseded() bool {
	loserComesBack := o.Autoscaler || tool.ClassOf(o.Other) == model.ClassController
	return !loserComesBack && !o.is(o.path, o.Put)
}

func (o overridden) whereNeitherDeploys() model.FindingState {
	switch {
	case o.winnerWroteLast():
		return openIf(!o.is(o.path, o.Lost))
	case o.Deploys:
		return model.StateUnknown // the winner does deploy, but its manifest is not known
	}
	return model.StateFixed
}

// wasMeant recognises an override by which nothing is lost that anybody still wanted.
func wasMeant(s inspection, row model.Finding) bool {
	return wasTakenUp(s, row) || wasHandedOver(s, row) || clearsLeftover(s, row)
}

// wasTakenUp recognises a deploy that changes a value which its own last manifest had adopted.
func wasTakenUp(s inspection, row model.Finding) bool {
	winner := intentOf(s, row.Actor)
	if winner == nil || intentOf(s, row.Other) != nil || row.Cause == model.CauseAutoscaler {
		return false
	}
	asked, typ := s.Kind().Lookup(winner.Manifest, row.Path)
	stored, _ := s.Kind().Lookup(s.Document().Body, row.Path)
	author := s.Field(row.Path).Author()
	return asked != model.Absent && typ.Satisfies(asked, stored) && (author == nil || author.Seq <= winner.By.Seq)
}

// wasHandedOver recognises the change of a value that a deployer set, and has since taken out of its manifest.
func wasHandedOver(s inspection, row model.Finding) bool {
	if strings.HasPrefix(row.Other.Manager, model.HandOverManager) {
		return true
	}
	loser, field := intentOf(s, row.Other), s.Field(row.Path)
	author := field.Author()
	if loser == nil || loser.Partial || author == nil || row.Old == model.Absent || row.New == model.Absent {
		return false
	}
	setByEarlierDeploy := deploys(author) && !author.Differs(row.Other) && author.Seq < loser.By.Seq && field.Origin == model.OriginRequest
	return setByEarlierDeploy && !loser.Asks(s.Kind(), row.Path)
}

// clearsLeftover recognises the removal of what its deployer had dropped, or was blocked by.
func clearsLeftover(s inspection, row model.Finding) bool {
	if row.New != model.Absent {
		return false
	}
	leftovers := slices.Concat(s.memory.orphans.Open, s.memory.Blocks) //nolint:staticcheck // Open alone does not say of what
	return slices.ContainsFunc(leftovers, func(left model.Finding) bool {
		blockedIt := left.Kind == model.KindBlocked && left.Manager == row.Manager && left.Path.Within(row.Path.Parent())
		return blockedIt || left.Path == row.Path
	})
}
