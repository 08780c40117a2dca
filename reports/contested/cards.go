package contested

import (
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// fightCard is a fight in words, for any format to lay out.
type fightCard struct {
	ID      string
	Status  status
	Harms   []string
	Subject prose.Phrase
	Sides   []prose.Phrase
	Rounds  string
	// Details qualify the rounds.
	Details prose.Phrase
	Fix     prose.Phrase
	Command string
	Trend   []int
}

var stakeWords = map[query.Stake]string{"rbac": "RBAC", "webhooks": "webhook", "images": "image", "replicas": "replicas"}

func (d Report) cards() (cards []fightCard, omitted int) {
	const mostSides = 2
	for _, f := range d.data.Fights[:min(len(d.data.Fights), d.top)] {
		card := fightCard{
			ID: f.ID, Status: d.status(f.standing), Subject: d.data.Field(f.Example.Object, f.Parsed).Then(elsewhere(f.standing)),
			Rounds: spell.Count(f.Rounds, "round"), Fix: say.Advice(f.Advice), Command: d.data.CommandOn("history", f.Example), Trend: f.Trend,
		}
		if f.State == model.StateFixed {
			card.Status, card.Fix = status(f.State), nil
		}
		if len(f.AlsoPaths) > 0 {
			card.Subject = prose.Say("{}, with {}", card.Subject, spell.Count(len(f.AlsoPaths), "more field"))
		}
		for _, harm := range f.Harms {
			if harm == stakeRollouts {
				card.Harms = append(card.Harms, spell.Count(f.Rollouts, "rollout"))
			} else {
				card.Harms = append(card.Harms, stakeWords[harm])
			}
		}
		for _, side := range f.Sides {
			wish := say.AnyOf(side.Values, query.Contest{Sides: f.Sides}.Values()...)
			if slices.Equal(side.Values, []model.Value{model.Absent}) {
				wish = prose.Plain("it gone")
			}
			card.Sides = append(card.Sides, prose.Say("{} wants {}", say.Who(side.Actor()), wish))
		}
		if query.IsComeback(f.Sides) {
			card.Sides[0] = prose.Say("{} drops it and brings it back in turn", say.Who(f.Sides[0].Actor()))
		}
		if len(card.Sides) > mostSides {
			card.Sides, card.Rounds = card.Sides[:mostSides], card.Rounds+" among "+spell.Count(len(f.Sides), "writer")
		}
		var before prose.Phrase
		if f.RoundsBefore > 0 {
			before = prose.Say("{} the period before,", f.RoundsBefore)
		}
		last := prose.Say("last at {}.", d.data.Clock(f.LastSeen, time.TimeOnly))
		card.Details = prose.Join(" ", before, last, say.Caveat(f.Evidence), say.Acknowledgement(f.Acknowledged))
		cards = append(cards, card)
	}
	return cards, len(d.data.Fights) - len(cards)
}

func (d Report) fights() prose.Section {
	section := prose.Section{Title: "Fights"}
	cards, omitted := d.cards()
	for _, card := range cards {
		item := prose.Item{Text: card.Subject, Details: card.Sides, Command: card.Command}
		if card.Status != "" {
			item.Text = prose.Join(" ", say.Tag(string(card.Status)), item.Text)
		}
		item.Text = prose.Say("{} ({})", item.Text, strings.Join(append(card.Harms, "id "+card.ID), ", "))
		item.Details = append(item.Details, prose.Say("{} {}, {}", prose.Code(sparkline(card.Trend)), card.Rounds, card.Details))
		if len(card.Fix) > 0 {
			item.Details = append(item.Details, prose.Say("Fix: {}", card.Fix))
		}
		section.Items = append(section.Items, item)
	}
	if omitted > 0 {
		section.Items = append(section.Items, prose.Item{Text: more(omitted)})
	}
	return section
}

// scaled maps counts onto 0..top, where only a count of none gives 0.
func scaled(counts []int, top int) []int {
	most := slices.Max(append([]int{1}, counts...))
	heights := make([]int, len(counts))
	for i, n := range counts {
		heights[i] = (n*top + most - 1) / most
	}
	return heights
}

func sparkline(counts []int) string {
	bars := []rune("·▂▃▄▅▆▇█")
	var line []rune
	for _, height := range scaled(counts, len(bars)-1) {
		line = append(line, bars[height])
	}
	return string(line)
}

// Bars are the heights of the trend's bars, in percent.
func (c fightCard) Bars() []int { return scaled(c.Trend, 100) }
