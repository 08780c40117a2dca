package say

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// Setting words what depends on a report's scope and period: what goes without saying there is left out.
type Setting struct {
	query.PeriodCoverage
	// Incomplete are the resources of which the evidence could show more.
	Incomplete []query.ResourceCoverage `json:"wanting"`
	Tally      query.Tally              `json:"tally"`
}

// SettingOf finds out what a report on the filter's scope and period rests on.
func SettingOf(ctx context.Context, source query.Source, filter query.Filter) (s Setting, err error) {
	if s.PeriodCoverage, err = query.CoverageOf(ctx, source, filter); err != nil {
		return s, err
	}
	if s.Tally, err = query.TallyFindings(ctx, source, filter); err != nil {
		return s, err
	}
	resources, err := query.Coverage(ctx, source, filter)
	s.Incomplete = slices.DeleteFunc(resources, func(r query.ResourceCoverage) bool { return r.Advice == "" })
	return s, err
}

// ManyClusters reports whether an object needs its cluster named.
func (s Setting) ManyClusters() bool { return len(s.Logs) > 1 }

// ClusterName has words for the cluster that has no name.
func ClusterName(cluster string) string {
	return cmp.Or(Clip(cluster, LongestName), "the unnamed cluster")
}

// place is where an object is, as far as the report's scope does not tell.
func (s Setting) place(object model.Object) prose.Phrase {
	var place prose.Phrase
	if object.Namespace != "" && s.Namespace == "" && (s.Object == nil || s.Object.Name == "") {
		place = prose.Say(" in {}", Clip(object.Namespace, LongestName))
	}
	if s.ManyClusters() {
		place = prose.Say("{} on {}", place, ClusterName(object.Cluster))
	}
	return place
}

// Subject names an object.
func (s Setting) Subject(object model.Object) prose.Phrase {
	return prose.Code(Clip(spell.Object(object), LongestName)).Then(s.place(object))
}

// Field names a field and its object.
func (s Setting) Field(object model.Object, path model.Path) prose.Phrase {
	if path == "" {
		return s.Subject(object)
	}
	return prose.Say("{} of {}", prose.Code(ShortPath(path)), s.Subject(object))
}

// Clock is a moment, with its date only if the period has several.
func (s Setting) Clock(at time.Time, layout string) string {
	if !SameDay(s.Since, s.Until) || !SameDay(s.Since, at) {
		layout = time.DateOnly + " " + layout
	}
	return spell.Local(at).Format(layout)
}

// CommandOn is a command about one field.
func (s Setting) CommandOn(verb string, field query.FieldKey) string {
	args := []string{verb, spell.Object(field.Object)}
	if field.Path != "" {
		args = append(args, string(field.Path))
	}
	if field.Namespace != "" {
		args = append(args, "-n", field.Namespace)
	}
	if field.Cluster != "" {
		args = append(args, "--cluster", field.Cluster)
	}
	return Command(append(args, s.periodFlags()...)...)
}

// Command is a command with the report's namespaces and period.
func (s Setting) Command(args ...string) string {
	namespaces, cluster := s.Asked.NamespaceList(), s.Asked.Cluster
	if s.Object != nil && s.Object.Name != "" {
		namespaces, cluster = strings.Fields(s.Object.Namespace), s.Object.Cluster
	}
	if s.Object != nil {
		args = append(args, spell.Object(*s.Object))
	}
	for _, namespace := range namespaces {
		args = append(args, "-n", namespace)
	}
	if cluster != "" {
		args = append(args, "--cluster", cluster)
	}
	return Command(append(args, s.periodFlags()...)...)
}

func (s Setting) periodFlags() (args []string) {
	if !s.Asked.Since.IsZero() {
		args = append(args, "--since", spell.Local(s.Since).Format(time.RFC3339))
	}
	if !s.Asked.Until.IsZero() {
		args = append(args, "--until", spell.Local(s.Until).Format(time.RFC3339))
	}
	return args
}

// Scope says what the report is about.
func (s Setting) Scope() prose.Phrase {
	var parts []prose.Phrase
	namespace := string(s.Namespace)
	if s.Selection != "" {
		parts = append(parts, prose.Code(Clip(s.Selection, LongestName)))
	}
	if s.Object != nil {
		parts = append(parts, prose.Code(Clip(spell.Object(*s.Object), LongestName)))
		if s.Object.Name != "" {
			namespace = s.Object.Namespace
		}
	}
	switch {
	case namespace != "":
		parts = append(parts, prose.Say("Namespace {}", Clip(namespace, LongestName)))
	case len(s.Namespaces) > 0:
		parts = append(parts, prose.Say("Namespaces {}", Clip(strings.Join(s.Namespaces, ", "), LongestSentence)))
	case s.Object == nil && s.Selection == "":
		parts = append(parts, prose.Plain("All namespaces"))
	}
	switch {
	case s.ManyClusters():
		parts = append(parts, prose.Plain(spell.Count(len(s.Logs), "cluster")))
	case len(s.Logs) == 1 && s.Logs[0].Cluster != "":
		parts = append(parts, prose.Say("Cluster {}", Clip(s.Logs[0].Cluster, LongestName)))
	}
	for _, state := range s.Asked.States {
		parts = append(parts, prose.Say("State {}", state))
	}
	return prose.Join(" · ", append(parts, prose.Plain(s.period()))...)
}

func (s Setting) period() string {
	switch {
	case !s.Since.IsZero() && !s.Until.IsZero():
		return spell.Span(s.Since, s.Until)
	case !s.Since.IsZero():
		return "Since " + spell.Moment(s.Since)
	case !s.Until.IsZero():
		return "Until " + spell.Moment(s.Until)
	}
	return ""
}

// Percent rounds down, so that a log with a hole never covers 100%.
func Percent(share float64) string {
	if share < 0.01 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", math.Floor(100*share))
}

// Coverage says in a sentence or two how far the report can be trusted.
func (s Setting) Coverage() prose.Phrase {
	if len(s.Shortfalls) == 0 {
		return s.logCoverage()
	}
	const mostShortfalls = 3
	sentences := []prose.Phrase{prose.Strong("The evidence is incomplete, so findings may be missing.")}
	for _, shortfall := range s.Shortfalls[:min(len(s.Shortfalls), mostShortfalls)] {
		sentences = append(sentences, Advice(query.Text(shortfall.String())))
	}
	if more := len(s.Shortfalls) - mostShortfalls; more > 0 {
		sentences = append(sentences, prose.Say("{} lists {} more.", prose.Code(Command("query", "FROM shortfalls")), more))
	}
	if s.Share() < 1 || s.UnseenWrites+s.UnfinishedWrites > 0 {
		sentences = append(sentences, s.logCoverage())
	}
	return prose.Join(" ", sentences...)
}

func (s Setting) logCoverage() prose.Phrase {
	if s.NothingInScope && s.HasLog() {
		return prose.Say("{} {}", prose.Strong("This is not an all-clear."), Advice(query.Text(s.EmptyScope())))
	}
	if !s.HasLog() && s.Tally.Worst != "" {
		return prose.Say("{} This rests on snapshots alone, which name no users and miss what came and went between them.",
			prose.Strong("There is no audit data for this period."))
	}
	if !s.HasLog() {
		return prose.Say("{} This is not an all-clear: check that logs are being ingested. {} shows which period they cover.",
			prose.Strong("There is no audit data for this period."), prose.Code(Command("coverage")))
	}
	sentence := prose.Plain("The audit log covers the whole period.")
	if s.Share() < 1 {
		sentence = prose.Strong(fmt.Sprintf("The audit log covers %s of the period.", Percent(s.Share())))
	}
	var silent []prose.Phrase
	for _, log := range s.Logs {
		if log.Share == 0 {
			silent = append(silent, prose.Plain(ClusterName(log.Cluster)))
		}
	}
	if len(silent) > 0 {
		sentence = prose.Say("{} There is none from {}.", sentence, prose.List(Abridged(silent, 5)...))
	}
	if unseen := s.UnseenWrites + s.UnfinishedWrites; unseen > 0 {
		sentence = prose.Say("{} {}", sentence,
			prose.Strong(fmt.Sprintf("It does not show what %s changed, so findings may be missing.", spell.Count(unseen, "write"))))
	}
	return sentence
}

// Abridged ends a long list with how many more there are.
func Abridged(phrases []prose.Phrase, limit int) []prose.Phrase {
	if len(phrases) <= limit {
		return phrases
	}
	return append(phrases[:limit:limit], prose.Say("{} more", len(phrases)-limit))
}

// Gaps names the stretches without any event, in the clusters that have some.
func (s Setting) Gaps() prose.Phrase {
	var gaps []prose.Phrase
	for _, log := range s.Logs {
		for _, gap := range log.Gaps {
			if log.Share > 0 {
				gaps = append(gaps, prose.Say("from {}{}", spell.Span(gap.After, gap.Before), s.place(model.Object{Cluster: log.Cluster})))
			}
		}
	}
	if len(gaps) == 0 {
		return nil
	}
	return prose.Say("It has no event at all {}.", prose.List(Abridged(gaps, 3)...))
}

// Quieted accounts for the findings that the report does not list, or does not count.
func (s Setting) Quieted() prose.Phrase {
	var parts []prose.Phrase
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, prose.Say("{} {}", spell.Count(n, "finding"), what))
		}
	}
	add(s.Tally.Routine, "quieted as routine")
	add(s.Tally.Quieted, "quieted by your rules")
	add(s.Tally.Acknowledged, "acknowledged")
	if len(parts) == 0 {
		return nil
	}
	return prose.Say("{}; {} lists them.", prose.List(parts...), prose.Code(s.Command("findings", "--severity", "info")))
}

// Warning is the coverage, if the reader must know it before anything else.
func (s Setting) Warning() prose.Phrase {
	if s.Complete() {
		return nil
	}
	return prose.Join(" ", s.Coverage(), s.Gaps())
}
