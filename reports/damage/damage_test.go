package damage

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

func recorded(t *testing.T, name string) query.Source {
	log, err := os.Open("../../fixtures/recordings/" + name + "/audit.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	return databasetest.Source(t, log)
}

func explained(t *testing.T, source query.Source, namespace string) (*Account, string) {
	t.Helper()
	account, err := Explain(t.Context(), source, query.Filter{Namespace: namespace})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := account.WriteBrief(reports.Terminal{Writer: &text}); err != nil {
		t.Fatal(err)
	}
	return account, text.String()
}

func TestRecordedOutages(t *testing.T) {
	source := recorded(t, "outages")

	t.Run("the story goes from the damage to the cause, the trigger and the recovery", func(t *testing.T) {
		_, story := explained(t, source, "ads")
		rest := story
		for _, words := range []string{
			"svc/indexer had no endpoints after ana@example.com created quota/budget",
			"had no endpoints for 35.4s", "refused 13 requests", "exceeded quota: budget",
			"The cause, at 04:14:15", "because the message names",
			"The trigger, at 04:14:18", "The recovery, at 04:14:50 UTC: gita@example.com",
		} {
			var found bool
			if _, rest, found = strings.Cut(rest, words); !found {
				t.Fatalf("%q is missing, or out of its order, in:\n%s", words, story)
			}
		}
	})

	t.Run("a failure outside the cluster has leads and no cause", func(t *testing.T) {
		effects, err := query.DamageOf(t.Context(), source, query.Filter{})
		if err != nil {
			t.Fatal(err)
		}
		all := incidentsOf(effects, say.Setting{})
		unexplained := slices.DeleteFunc(all, func(i Incident) bool { return i.CauseID() != "" })
		if len(unexplained) != 1 {
			t.Fatalf("%d incidents have no cause; want 1", len(unexplained))
		}
		account, story := explained(t, source, unexplained[0].Effects()[0].Namespace)
		if !strings.Contains(story, "the log does not show why") || !strings.Contains(story, "All was well for a while after it") {
			t.Errorf("the story is:\n%s", story)
		}
		if slices.ContainsFunc(account.Suspects(), func(s Suspect) bool { return s.IsCause }) || strings.Contains(story, "The cause") {
			t.Errorf("a lead is called the cause:\n%s", story)
		}
	})

	t.Run("a policy that no status reflects is a lead", func(t *testing.T) {
		leads, err := query.Leads(t.Context(), source, query.Filter{Namespace: "wallet"})
		if err != nil {
			t.Fatal(err)
		}
		isPolicy := func(s model.Suspect) bool { return s.Object.Resource == "networkpolicies" && s.Creates }
		if !slices.ContainsFunc(leads.Suspects[:2], isPolicy) {
			t.Errorf("the first leads are %+v", leads.Suspects[:2])
		}
		for _, resource := range []string{"namespaces", "nodes"} {
			if !slices.ContainsFunc(leads.Dependencies, func(o model.Object) bool { return o.Resource == resource }) {
				t.Errorf("the namespace depends on no %s", resource)
			}
		}
	})

	t.Run("a repair leaves nothing open", func(t *testing.T) {
		open, err := query.EachFinding(t.Context(), source, query.Filter{
			Namespace: "catalog", MinSeverity: model.Low, States: []model.FindingState{model.StateOpen},
		})
		if err != nil || len(open) > 0 {
			t.Errorf("open: %+v, %v", open, err)
		}
	})

	t.Run("damage is news though nobody was overridden", func(t *testing.T) {
		news, err := News(t.Context(), source, query.Filter{Namespace: "ads"})
		if err != nil || len(news) != 1 || news[0].Finding() != nil {
			t.Fatalf("got %d incidents, %v", len(news), err)
		}
		if text := news[0].Alert().Text.String(); !strings.Contains(text, "ana@example.com created quota/budget") {
			t.Errorf("the alert says %s", text)
		}
	})
}

func TestWhatAStorySaysOfTheFuture(t *testing.T) {
	source := recorded(t, "plain-outages")
	for namespace, words := range map[string]string{
		"support": "the log cannot show whether ci:deployer will do it again",        // it pruned another pipeline's Deployment
		"email":   "the log cannot show whether ci:legacy-deployer will do it again", // its script replaces a Secret
		"chat":    "The change that caused it still stands.",
		"risk":    "It was put right, but the repair departs from the manifest. The next apply by ci:deployer will put 8 back",
		"wallet":  "could not be scheduled for 31.5s", // and not the gap of its rollout, which another pod ended
	} {
		_, story := explained(t, source, namespace)
		if !strings.Contains(strings.Join(strings.Fields(story), " "), words) {
			t.Errorf("%q is missing in:\n%s", words, story)
		}
	}
}
