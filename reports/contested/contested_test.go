package contested

import (
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

func covering(share float64) say.Setting {
	return say.Setting{PeriodCoverage: query.PeriodCoverage{Logs: []query.LogCover{{Share: share}}}}
}

// fightOver is a pipeline's and an operator's fight over a key of a ConfigMap. The same writes have the same checksum.
func fightOver(name, key string, rounds int, writes uint64) *fight {
	path := model.FieldPath("data", key)
	field := query.FieldRounds{Reverted: true, Writes: writes, Contest: query.Contest{
		Object: model.Object{Resource: "configmaps", Namespace: "shop", Name: name}, Path: path.String(), Parsed: path,
		Rounds: rounds, State: model.StateOpen, Evidence: model.Observed,
		Sides: []query.Side{{Manager: "pipeline", Values: []model.Value{`"on"`, `"yes"`}}, {Manager: "operator", Values: []model.Value{`"off"`}}},
	}}
	f := newFight(field.FightID(), field.Contest)
	f.add(field)
	return f
}

func TestAFightsStatusAgainstThePeriodBefore(t *testing.T) {
	for name, test := range map[string]struct {
		before, now        int
		shareBefore, share float64
		state              model.FindingState
		want               status
	}{
		"not seen before":          {0, 3, 1, 1, model.StateOpen, statusNew},
		"as often":                 {3, 4, 1, 1, model.StateOpen, statusOngoing},
		"far more often":           {2, 6, 1, 1, model.StateOpen, statusWorse},
		"more, from a longer log":  {2, 6, 0.3, 1, model.StateOpen, statusOngoing},
		"gone and fixed":           {3, 0, 1, 1, model.StateFixed, statusResolved},
		"gone, but still open":     {3, 0, 1, 1, model.StateOpen, statusQuiet},
		"gone from half of a log":  {3, 0, 1, 0.5, model.StateFixed, statusUnknown},
		"gone in an unknown state": {3, 0, 1, 1, model.StateUnknown, statusUnknown},
	} {
		d := contents{Setting: covering(test.share), Previous: &priorPeriod{Share: test.shareBefore}}
		if test.now > 0 {
			d.Fights = []fight{*fightOver("flags", "a", test.now, 1)}
		}
		var earlier []fight
		if test.before > 0 {
			earlier = []fight{*fightOver("another", "a", test.before, 2)}
			earlier[0].State = test.state
		}
		d.compareFights(earlier)
		if all := slices.Concat(d.Fights, d.Ended); len(all) != 1 || all[0].Status != test.want {
			t.Errorf("%s: got %+v, want one that is %s", name, all, test.want)
		}
	}
}

func TestFieldsThatTheSameWritesFightOverAreOneEntry(t *testing.T) {
	known := fightOver("flags", "d", 3, 1)
	known.Acknowledged = "known"
	fights := foldSiblings([]*fight{fightOver("flags", "a", 3, 1), fightOver("flags", "b", 3, 1), fightOver("flags", "c", 3, 2), known})
	if len(fights) != 3 || !slices.Equal(fights[0].AlsoPaths, []query.Text{".data.b"}) {
		t.Errorf("got %+v", fights)
	}
}

func TestTheHeadlineIsAllClearOnlyOnWholeEvidence(t *testing.T) {
	for want, change := range map[string]func(*query.PeriodCoverage){
		"No fights":                                 func(*query.PeriodCoverage) {},
		"No audit data for this period":             func(c *query.PeriodCoverage) { c.Logs[0].Share = 0 },
		"No fights, from logs of 50% of the period": func(c *query.PeriodCoverage) { c.Logs[0].Share = 0.5 },
		"No fights, from incomplete evidence":       func(c *query.PeriodCoverage) { c.UnfinishedWrites = 1 },
		"Fights cannot be ruled out: the evidence is incomplete": func(c *query.PeriodCoverage) {
			c.Shortfalls = []model.Shortfall{{Kind: model.ShortfallUnreadable}}
		},
		"Fights cannot be seen: the evidence has none of the objects asked about": func(c *query.PeriodCoverage) { c.NothingInScope = true },
	} {
		setting := covering(1)
		change(&setting.PeriodCoverage)
		if got := (Report{setting.PeriodCoverage, &contents{Setting: setting}, 5}).headline().String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestATeamsMessageLeadsToItsFightAndItsOwnPage(t *testing.T) {
	setting := covering(1)
	setting.Asked.Team = &query.Holdings{Team: "payments"}
	f := fightOver("flags", "a", 3, 1)
	report := Report{setting.PeriodCoverage, &contents{Setting: setting, Fights: []fight{*f}}, 5}
	options := MessageOptions{Explorer: "https://example.com/trail/"}

	message := report.forMessage(options).data.Fights[0]
	if want := "https://example.com/trail/finding?id=" + f.ID + "&namespace=shop"; message.Link != want {
		t.Errorf("the fight links to %s, want %s", message.Link, want)
	}
	if !slices.Equal(message.Sides[0].Values, []model.Value{`"(withheld)"`}) || report.data.Fights[0].Sides[0].Values[0] != `"on"` {
		t.Errorf("the message has %v, and the report %v", message.Sides, report.data.Fights[0].Sides)
	}
	body, err := report.SlackMessage(options)
	if err != nil || !strings.Contains(string(body), "<https://example.com/trail/?team=payments|Open>") {
		t.Errorf("%v: %s", err, body)
	}
}

func TestAnAlertQuotesNoConfiguration(t *testing.T) {
	alert := Alert{Findings: []query.FoldedFinding{{Finding: query.Finding{
		Object: model.Object{Group: "helm.toolkit.fluxcd.io", Resource: "helmreleases", Namespace: "shop", Name: "db"},
		Kind:   model.KindOverride, Parsed: model.FieldPath("spec", "values", "login"), Old: `"canary"`, New: `"other"`,
		Summary: "It was canary.",
	}}}}
	for _, compose := range []func(MessageOptions) ([]byte, error){alert.SlackMessage, alert.JSONMessage} {
		for _, asked := range []bool{false, true} {
			body, err := compose(MessageOptions{WithValues: asked})
			if err != nil || strings.Contains(string(body), "canary") != asked {
				t.Errorf("with values %t: %v: %s", asked, err, body)
			}
		}
	}
}
