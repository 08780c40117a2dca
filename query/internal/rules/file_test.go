package rules

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAddingARuleKeepsAllElseOfTheFile(t *testing.T) {
	const (
		teams = "teams:\n-   {name: pay,    namespaces: [shop]}  # ours\n"
		old   = "rules:\n- {action: quiet, reason: old, kind: drift} # why\n"
	)
	added := Rule{Action: Acknowledge, Reason: "two lines\n---\nof it", Object: "cm/flags", Expires: "2099-01-01"}
	for text, kept := range map[string][]string{
		"":                                       nil,
		"# only a comment":                       {"# only a comment\n"},
		teams:                                    {teams},
		teams + "\n# ours too\n" + old:           {teams + "\n# ours too\nrules:", "# why"},
		"# top\n---\n" + teams + old + "# end\n": {"# top\n---\n" + teams + "rules:", "# why", "# end"},
		"{actors: []}":                           {"actors"},
		"rules:\n":                               nil,
		"rules: []\n---\n" + teams:               {"---\n" + teams},
		"---\n" + teams + "--- # next\n" + old:   {"---\n" + teams, "# next", "# why"},
		old + "...\n" + teams:                    {"# why", "...\n" + teams},
		old + "---\n# a note\n---\n":             {"---\n# a note\n---\n"},
		teams + "---\n":                          {teams},
		"rules: []\r\n---\r\n" + teams:           {teams},
	} {
		before, _, err := Parse([]byte(text), time.Time{})
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		edited, err := Add([]byte(text), []Rule{added})
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		after, _, err := Parse(edited, time.Time{})
		if err != nil || !slices.Equal(after, append(before, added)) {
			t.Errorf("%q became %q, with the rules %v: %v", text, edited, after, err)
		}
		for _, part := range kept {
			if !strings.Contains(string(edited), part) {
				t.Errorf("%q lost %q:\n%s", text, part, edited)
			}
		}
		if found, err := Teams(edited); err != nil || len(found) != strings.Count(text, "teams:") {
			t.Errorf("%q has the teams %v: %v", edited, found, err)
		}
		if again, err := Add(edited, []Rule{added}); err != nil || string(again) != string(edited) {
			t.Errorf("adding the same rule again gives %q: %v", again, err)
		}
	}
}

func TestAMistakeInALaterDocumentIsRefusedWithItsLine(t *testing.T) {
	_, _, err := Parse([]byte("rules: []\n---\nteams:\n- name: a: b\n"), time.Time{})
	if err == nil || !strings.Contains(err.Error(), "line 4") {
		t.Errorf("got %v; want a mistake in line 4", err)
	}
}

func TestMatch(t *testing.T) {
	for pattern, texts := range map[string]map[string]bool{
		"pay":   {"pay": true, "payments": false},
		"pay*":  {"pay": true, "payments": true, "repay": false},
		"a*a":   {"a": false, "aa": true, "aba": true},
		"*b*b*": {"abba": true, "aba": false},
	} {
		for text, want := range texts {
			if Match(pattern, text) != want {
				t.Errorf("Match(%q, %q) is not %v", pattern, text, want)
			}
		}
	}
}

func TestARuleThatIsAddedAgainTakesItsOwnPlace(t *testing.T) {
	const before = "rules:\n  # Ask Ben.\n  - {action: acknowledge, reason: old, expires: \"2026-01-01\", namespace: shop}\n---\nrules: []\n"
	again := Rule{Action: Acknowledge, Reason: "new", Namespace: "shop"}
	edited, err := Add([]byte(before), []Rule{again})
	if err != nil {
		t.Fatal(err)
	}
	after, err := decode(edited)
	if err != nil || !slices.Equal(after.Rules, []Rule{again}) || !strings.Contains(string(edited), "# Ask Ben.") {
		t.Errorf("%v:\n%s", err, edited)
	}
}
