package detect

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/reference"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// noteOwner names the object's owner as the place for a change, if a person is up against the operator that makes the object from it.
func noteOwner(s inspection, row *model.Finding) {
	isOperator := func(actor model.Actor) bool {
		return slices.ContainsFunc(s.memory.Losses.Makers, func(m maker) bool { return m.isController() && !m.Differs(actor) })
	}
	againstOperator := row.ByHand() && isOperator(row.Other) || row.Other.ByHand() && isOperator(row.Actor)
	if !againstOperator || row.Cause == model.CauseAutoscaler || row.Cause == model.CauseWebhook || row.Detail != "" {
		return
	}
	body := s.Document().Body
	if !gjson.Get(string(body), "metadata.ownerReferences.#(controller==true)").Exists() {
		return
	}
	owner := reference.Owners(s.Object(), body)[0]
	row.Cause, row.Detail = model.CauseOwned, owner.Resource+"/"+owner.Name
}
