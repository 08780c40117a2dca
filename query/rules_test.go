package query_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/fixtures"
	"github.com/fieldtrail/fieldtrail/query"
)

func TestRules(t *testing.T) {
	source := databasetest.Source(t, fixtures.Incidents())
	findingsUnder := func(t *testing.T, rules ...query.Rule) []query.Finding {
		t.Helper()
		findings, err := query.EachFinding(t.Context(), source, query.Filter{Rules: rules})
		if err != nil || len(findings) == 0 {
			t.Fatalf("%d findings: %v", len(findings), err)
		}
		return findings
	}
	everybodyNamed := query.Rule{Action: "identify", Actor: "system:*", Name: "a machine"}

	t.Run("every finding can be acknowledged, whether its actors are named before or after", func(t *testing.T) {
		for _, asked := range [][]query.Rule{nil, {everybodyNamed}} {
			rules := []query.Rule{everybodyNamed}
			for _, f := range findingsUnder(t, asked...) {
				rules = append(rules, query.Row{{Finding: f}}.Acknowledging("known", "")...)
			}
			for _, f := range findingsUnder(t, rules...) {
				if f.Acknowledged != "known" {
					t.Errorf("not acknowledged: %s", f.Summary)
				}
			}
			if unmatched, err := query.UnmatchedRules(t.Context(), source, rules); err != nil || len(unmatched) > 0 {
				t.Errorf("these are said to match nothing: %v, %v", unmatched, err)
			}
		}
	})

	t.Run("patterns", func(t *testing.T) {
		const image = `.spec.template.spec.containers[name="app"].image`
		findings := findingsUnder(t)
		index := slices.IndexFunc(findings, func(f query.Finding) bool { return f.Namespace == "edit-vanishes" && f.Path == image })
		if index < 0 {
			t.Fatal("the recording has no such finding")
		}
		matches := map[query.Rule]bool{
			{Path: image}: true, {Path: ".spec.template"}: true, {Path: ".spec.templ"}: false, {Path: "*.image"}: true,
			{Path: "containers[app].image"}: true, {Path: "containers[ap]"}: false, {Path: `containers[name="a*"]`}: true,
			{Path: "containers"}: true, {Path: "image"}: false,
			{Namespace: "edit-*"}: true, {Namespace: "edit_vanishes"}: false, {Namespace: "edit-%"}: false,
			{Object: "deploy"}: true, {Object: "deployments.v1.apps/a*"}: true, {Object: "deployments.batch"}: false,
			{Object: "*/api"}: true, {Object: "cm/api"}: false,
			{Actor: "oncall@example.com"}: true, {Other: "oncall@example.com"}: false, {Kind: "drift", Object: "*/api"}: false,
		}
		for rule, want := range matches {
			rule.Action, rule.Reason = "quiet", "known"
			if got := findingsUnder(t, rule)[index].QuietedBy == "known"; got != want {
				t.Errorf("%+v matches: %v", rule, got)
			}
		}
	})

	t.Run("the first of thousands that matches gives the reason", func(t *testing.T) {
		var rules []query.Rule
		for i := range 2000 {
			rules = append(rules, query.Rule{Action: "acknowledge", Reason: "other", Object: fmt.Sprint("deploy/web", i)})
		}
		rules = append(rules,
			query.Rule{Action: "acknowledge", Reason: "first", Cluster: "*"},
			query.Rule{Action: "acknowledge", Reason: "second", Object: "deploy/web"})
		for _, f := range findingsUnder(t, rules...) {
			if f.Acknowledged != "first" {
				t.Fatalf("%s is acknowledged as %q", f.Summary, f.Acknowledged)
			}
		}
		if unmatched, err := query.UnmatchedRules(t.Context(), source, rules); err != nil || len(unmatched) != 2000 {
			t.Errorf("%d rules match nothing, want 2000: %v", len(unmatched), err)
		}
	})
}

func TestAcknowledgingAWorkloadsPodsLeavesThoseOfItsNamesake(t *testing.T) {
	var log strings.Builder
	for i, pod := range []string{"web-0", "web-1", "web-api-0"} {
		owner := pod[:len(pod)-len("-0")]
		for j, user := range []string{"creator", "labeller"} {
			object := fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q,"namespace":"shop","uid":%[1]q,"resourceVersion":"%d",`+
				`"labels":{"tier":%q},"ownerReferences":[{"apiVersion":"apps/v1","kind":"StatefulSet","name":%q,"uid":%[4]q,"controller":true}]}}`,
				pod, 10*i+j+1, user, owner)
			fmt.Fprintf(&log, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"RequestResponse","stage":"ResponseComplete",`+
				`"auditID":"%s-%s","verb":%q,"user":{"username":%[2]q},"userAgent":%[2]q,"requestURI":"/api/v1/namespaces/shop/pods",`+
				`"objectRef":{"resource":"pods","namespace":"shop","name":%[1]q,"apiVersion":"v1"},"responseStatus":{"code":200},`+
				`"requestObject":%[6]s,"responseObject":%[4]s,"requestReceivedTimestamp":%[5]q,"stageTimestamp":%[5]q}`+"\n",
				pod, user, []string{"create", "update"}[j], object, fmt.Sprintf("2026-03-02T00:0%d:0%d.000000Z", i, j),
				strings.Replace(object, `"resourceVersion":"`+strconv.Itoa(10*i+j+1)+`",`, "", 1))
		}
	}
	source := databasetest.Source(t, strings.NewReader(log.String()))
	findings, err := query.EachFinding(t.Context(), source, query.Filter{})
	if err != nil || len(findings) != 3 {
		t.Fatalf("%d findings: %v", len(findings), err)
	}
	row, err := query.RowOf(t.Context(), source, query.Filter{}, findings[:1])
	if err != nil {
		t.Fatal(err)
	}
	findings, err = query.EachFinding(t.Context(), source, query.Filter{Rules: row.Acknowledging("known", "")})
	var known []string
	for _, f := range findings {
		if f.Acknowledged != "" {
			known = append(known, f.Name)
		}
	}
	if err != nil || !slices.Equal(known, []string{"web-0", "web-1"}) {
		t.Errorf("acknowledged are %v: %v", known, err)
	}
}
