package contested

import (
	"embed"
	"fmt"
	"html/template"
	"io"

	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/reports/internal/document"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

//go:embed page
var assets embed.FS

type page struct {
	document.Frame
	Headline, Scope, Coverage, More, Quieted prose.Phrase
	Complete                                 bool
	Zone                                     string
	// Strips picture what each cluster's log covers.
	Strips  []strip
	Tallies []tally
	Fights  []fightCard
	Lists   []prose.Section
}

type strip struct {
	Cluster string
	Gaps    []template.CSS
}

func (d Report) writeHTML(w io.Writer) error {
	shown := page{
		Frame:    document.NewFrame(d.title().String(), document.Inline(assets, "contested.css"), ""),
		Headline: d.headline(), Scope: d.data.Scope(),
		Coverage: prose.Join(" ", d.data.Coverage(), d.data.Gaps(), d.comparison()), Quieted: d.data.Quieted(),
		Complete: d.Complete(), Zone: spell.Zone(d.Until), Strips: d.strips(), Tallies: d.tallies(), Lists: d.lists(),
	}
	var omitted int
	shown.Fights, omitted = d.cards()
	if omitted > 0 {
		shown.More = more(omitted)
	}
	return document.WritePage(w, assets, nil, shown, "contested.html")
}

// strips are left out for a large fleet, whose silent clusters the coverage names.
func (d Report) strips() []strip {
	const mostStrips = 6
	length := d.Until.Sub(d.Since).Seconds()
	if len(d.Logs) > mostStrips || d.Since.IsZero() || length <= 0 {
		return nil
	}
	strips := make([]strip, len(d.Logs))
	for i, log := range d.Logs {
		if d.data.ManyClusters() {
			strips[i].Cluster = say.ClusterName(log.Cluster)
		}
		for _, gap := range log.Gaps {
			left, width := 100*gap.After.Sub(d.Since).Seconds()/length, 100*gap.Before.Sub(gap.After).Seconds()/length
			strips[i].Gaps = append(strips[i].Gaps, template.CSS(fmt.Sprintf("left:%.2f%%;width:%.2f%%", left, width)))
		}
	}
	return strips
}
