package query_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/internal/fix"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

func TestFindingsOfOddIncidents(t *testing.T) {
	log := must(os.Open("../fixtures/recordings/odd-incidents/audit.jsonl.gz"))
	defer log.Close()
	ctx, source := t.Context(), databasetest.Source(t, log)
	findingsIn := func(namespace string) []query.Finding {
		return must(query.EachFinding(ctx, source, query.Filter{Namespace: namespace, MinSeverity: model.Low}))
	}

	for _, want := range []struct {
		namespace string
		kind      model.FindingKind
		cause     model.Cause
		says      string
	}{
		{"exported-and-reapplied", model.KindOverride, model.CauseSharedAnnotation, "removed .metadata.labels.mesh"},
		{"claim-grown-by-hand", model.KindDrift, model.CauseInvalid, "refused as invalid, even if forced"},
		{"claim-held-by-pod", model.KindStuck, "", "in use by pods/reader"},
		{"definition-downgraded", model.KindOverride, model.CauseNarrowed, "the CRD had been changed"},
		{"janitor-against-operator", model.KindDeleted, model.CauseRepeated, "keeps deleting configmaps/shop-lock"},
		// This finding is on the Namespace object, which is in no namespace.
		{"namespace-held-by-discovery", model.KindStuck, model.CauseContent, "cannot list all that is in it"},
	} {
		found := findingsIn(want.namespace)
		fits := func(f query.Finding) bool {
			return f.Kind == want.kind && f.Cause == want.cause && strings.Contains(f.Summary, want.says)
		}
		if !slices.ContainsFunc(found, fits) {
			t.Errorf("there is no %+v among %q", want, each(found, func(f query.Finding) string { return f.Summary }))
		}
	}
	expect(t, "findings of a release that was installed again", len(findingsIn("kept-and-reinstalled")), 0)

	for _, f := range findingsIn("claim-grown-by-hand") {
		ways := each(must(query.Fixes(ctx, source, f)), func(way fix.Fix) string { return way.Title })
		const keep = "Keep the change by oncall@example.com (kubectl-patch): put it in the manifest"
		expect(t, "ways that the server would accept", ways, []string{keep})
	}
}
