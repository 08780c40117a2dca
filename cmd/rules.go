package cmd

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/query"
)

func (a *app) rulesFlag(command *cobra.Command, file *string) {
	command.Flags().StringVar(file, "rules", a.getenv("FIELDTRAIL_RULES"),
		"YAML `file` of findings to quiet or acknowledge, and of actors to name; FIELDTRAIL_RULES sets the default")
}

// parseRulesFile does nothing without a file.
func parseRulesFile(file string, parse func([]byte) error) error {
	if file == "" {
		return nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("cannot read the rules: %w", err)
	}
	if err := parse(text); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

func (a *app) readRules(file string) (current, expired []query.Rule, _ error) {
	err := parseRulesFile(file, func(text []byte) (err error) {
		current, expired, err = query.ParseRules(text, a.now())
		return err
	})
	return current, expired, err
}

// loadRules reads the file of --rules, if there is one, and tells of rules that have expired.
func (a *app) loadRules(file string) ([]query.Rule, error) {
	current, expired, err := a.readRules(file)
	a.sayOfRules(expired, "have expired", func(rule query.Rule) string {
		return fmt.Sprintf("%s: the rule %q expired on %s and no longer applies.", file, rule.Reason, rule.Expires)
	})
	return current, err
}

// currentRules is loadRules for a job that runs too often to warn of expired ones.
func (a *app) currentRules(file string) ([]query.Rule, error) {
	current, _, err := a.readRules(file)
	return current, err
}

// sayUnmatchedRules tells of rules that do nothing, which most often have a typo.
func (a *app) sayUnmatchedRules(ctx context.Context, source query.Source, rules []query.Rule) error {
	unmatched, err := query.UnmatchedRules(ctx, source, rules)
	a.sayOfRules(unmatched, "match no finding", func(rule query.Rule) string {
		return fmt.Sprintf("The rule %q matches no finding in the database; check its patterns, or remove it.", rule.Reason)
	})
	return err
}

// sayOfRules keeps a file of many old rules from burying the answer.
func (a *app) sayOfRules(rules []query.Rule, trouble string, sentence func(query.Rule) string) {
	const most = 3
	var sentences []string
	for _, rule := range rules {
		sentences = append(sentences, sentence(rule))
	}
	sentences = slices.Compact(sentences)
	if len(sentences) > most+1 {
		sentences = append(sentences[:most], fmt.Sprintf("%d more rules %s.", len(sentences)-most, trouble))
	}
	for _, said := range sentences {
		a.sayf("%s", said)
	}
}
