package cmd

import (
	"context"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/damage"
)

// wholeObjectKinds tell who deleted an object, what holds it, and why it keeps changing.
var wholeObjectKinds = []model.FindingKind{model.KindDeleted, model.KindStuck, model.KindLoop, model.KindRegenerated}

// explainDamage is `why` without a field: what befell an object and all that it brings with it, as the postmortem tells it.
func (a *app) explainDamage(ctx context.Context, source query.Source, found query.Filter, o *momentOptions) error {
	object := found.Object
	place := query.Filter{Cluster: object.Cluster, Namespace: object.Namespace, Rules: found.Rules, Until: found.Until}
	filter, _, err := lookup.Select(ctx, source, place, lookup.Words{Args: []string{typedName(object)}})
	if err != nil {
		return err
	}
	account, err := damage.Explain(ctx, source, a.untilNow(filter))
	if err != nil {
		return err
	}
	place.Object, place.Kinds, place.MinSeverity = object, wholeObjectKinds, model.Low
	findings, err := query.Findings(ctx, source, place)
	if err != nil {
		return err
	}
	if o.format != outputTable && o.format != outputWide {
		return printRows(a, o.format, account.Effects, nil)
	}
	out := a.outFor(o.format)
	out.Findings(findings)
	if len(findings) > 0 && !account.HasSymptoms() {
		return nil
	}
	return account.WriteBrief(out)
}

// typedName spells an object as an argument that can mean no other.
func typedName(object model.Object) string {
	return strings.TrimSuffix(object.Resource+"."+object.Group, ".") + "/" + object.Name
}
