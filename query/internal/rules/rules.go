// Package rules reads the file in which users quiet or acknowledge findings.
package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Rule is a user's verdict on the findings that match all of its patterns. In a pattern, * stands for any text.
type Rule struct {
	Action Action `json:"action" yaml:"action"`
	Reason string `json:"reason" yaml:"reason"`
	// Expires is the last day, or the moment, at which the rule holds.
	Expires string `json:"expires" yaml:"expires,omitempty"`

	Cluster   string `json:"cluster" yaml:"cluster,omitempty"`
	Namespace string `json:"namespace" yaml:"namespace,omitempty"`
	// Object is TYPE or TYPE/NAME.
	Object string `json:"object" yaml:"object,omitempty"`
	// PodsOf takes the place of Object for the pods that such a workload runs.
	PodsOf string `json:"podsOf" yaml:"podsOf,omitempty"`

	Kind model.FindingKind `json:"kind" yaml:"kind,omitempty"`
	// Path also matches the fields beneath it.
	Path string `json:"path" yaml:"path,omitempty"`
	// Actor is the username, manager or webhook that did it, and Other the username or manager that it was done to.
	Actor string `json:"actor" yaml:"actor,omitempty"`
	Other string `json:"other" yaml:"other,omitempty"`

	// Name and Class are what an entry under actors says of the users that Actor matches.
	Name  string           `json:"-" yaml:"-"`
	Class model.ActorClass `json:"-" yaml:"-"`
}

// Judges tells a verdict on findings from an entry under actors.
func (r Rule) Judges() bool { return r.Action != Identify }

// Action is what a rule does to the findings that it matches.
type Action string

const (
	// Quiet lowers a finding to info.
	Quiet Action = "quiet"
	// Acknowledge leaves a finding in view, but it no longer counts as the worst.
	Acknowledge Action = "acknowledge"
)

// Parse reads a rules file, and parts the rules that hold now from those that have expired.
func Parse(text []byte, now time.Time) (current, expired []Rule, err error) {
	file, err := decode(text)
	if err != nil {
		return nil, nil, err
	}
	for i, rule := range file.Rules {
		end, err := rule.expiry()
		if err := errors.Join(rule.check(), err); err != nil {
			return nil, nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		if !end.IsZero() && !now.Before(end) {
			expired = append(expired, rule)
		} else {
			current = append(current, rule)
		}
	}
	for i, entry := range file.Actors {
		rule, err := entry.rule()
		if err != nil {
			return nil, nil, fmt.Errorf("actor %d: %w", i+1, err)
		}
		current = append(current, rule)
	}
	return current, expired, nil
}

func (r Rule) check() error {
	switch {
	case r.Action != Quiet && r.Action != Acknowledge:
		return fmt.Errorf("action is %q; want %s or %s", r.Action, Quiet, Acknowledge)
	case strings.TrimSpace(r.Reason) == "":
		return errors.New("it has no reason; say why, for whoever reads the output")
	case r.Kind != "" && !slices.Contains(model.FindingKinds(), r.Kind):
		return fmt.Errorf("kind is %q; want one of %v", r.Kind, model.FindingKinds())
	case r.Object != "" && r.PodsOf != "":
		return errors.New("it has both object and podsOf; write a rule for each")
	case r == Rule{Action: r.Action, Reason: r.Reason, Expires: r.Expires}:
		return errors.New("it would match every finding; add a kind, actor, other, cluster, namespace, object or path")
	}
	return nil
}

func (r Rule) expiry() (time.Time, error) {
	if r.Expires == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, r.Expires); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	moment, err := time.Parse(time.RFC3339, r.Expires)
	if err != nil {
		return moment, fmt.Errorf("expires is %q; want a date such as 2026-04-01, or RFC 3339", r.Expires)
	}
	return moment, nil
}
