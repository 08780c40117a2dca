// Package symptom is the catalogue of what can be seen going wrong. An entry says all about one kind:
// how Kubernetes reports it, how it is worded, and which fields it is about.
package symptom

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Kind is one entry of the catalogue.
type Kind struct {
	Effect model.Effect
	// Reasons are those under which a pod's status reports it.
	Reasons []string
	// Label names it in a list. One and Many say that it befell one object, and several.
	Label, One, Many string
	// Patience is how long a healthy pod may also go through it. It is zero for what none does.
	Patience time.Duration
	// Startup marks the waits that every pod goes through.
	Startup bool
	// Eloquent is set if its messages name what is at fault.
	Eloquent bool
	// OfTemplate is set if a pod's own template or configuration can bring it about, whichever field of them.
	OfTemplate bool
	// Clues are the changes that it is about.
	Clues []Clue
}

// IsWait reports whether a healthy pod may also go through it for a while.
func (k Kind) IsWait() bool { return k.Patience > 0 }

// Clue is a change that a kind of symptom is about.
type Clue struct {
	// Says is what the symptom's message must hold, if anything.
	Says string
	// Resource and Role pick out the changed object. With neither, it is what was hit, or its workload.
	Resource string
	Role     model.Role
	// Field is a part of the path, without its list items. If it is empty, any change counts.
	Field string
	Way   Way
	// Admits is set if the changed object must configure the webhook that rewrote what the symptom is about.
	Admits bool
	// Lingers is set if the change can strike long after pods have run well with it.
	Lingers bool
	// Delayed is set if it strikes within minutes, though pods are ready at first.
	Delayed bool
}

// Way narrows a clue to changes in one direction.
type Way int

// The ways.
const (
	AnyWay Way = iota
	// Lowered is a quantity that fell, or a limit where there was none.
	Lowered
	// Raised is a quantity that rose.
	Raised
	// Dropped is the removal of the field.
	Dropped
	// Removed is the deletion of the object.
	Removed
	// Revoked is the deletion of the object, or a change after which it no longer grants what was refused.
	Revoked
)

// Of returns an effect's entry. One that the catalogue lacks is worded by its name.
func Of(effect model.Effect) Kind {
	if i := Gravity(effect); i < len(catalogue) {
		return catalogue[i]
	}
	if effect == scaledDown.Effect {
		return scaledDown
	}
	reported := "reported " + string(effect)
	return Kind{Effect: effect, Label: string(effect), One: reported, Many: reported, Eloquent: true, OfTemplate: true}
}

// Gravity is 0 for what users feel most. A scale-down comes last, even after what the catalogue lacks.
func Gravity(effect model.Effect) int {
	if effect == scaledDown.Effect {
		return len(catalogue) + 1
	}
	i := slices.IndexFunc(catalogue, func(k Kind) bool { return k.Effect == effect })
	if i < 0 {
		return len(catalogue)
	}
	return i
}

// Effects lists those of the catalogue, the gravest first.
func Effects() []model.Effect {
	var effects []model.Effect
	for _, kind := range catalogue {
		effects = append(effects, kind.Effect)
	}
	return append(effects, scaledDown.Effect)
}

// LacksRoomOnNodes recognises the scheduler's words for a pod that has to compete with others.
func LacksRoomOnNodes(message string) bool {
	says := func(words string) bool { return strings.Contains(message, words) }
	return slices.ContainsFunc([]string{"Insufficient", "Too many pods", "free ports", "preempting"}, says)
}

// BlamesNeighbours recognises the scheduler's words for a pod that other pods' places keep out.
func BlamesNeighbours(message string) bool { return strings.Contains(message, "affinity rules") }

// BlamesRegistry recognises a pull that failed before the registry looked for the tag: it was turned away, or did not get through.
func BlamesRegistry(message string) bool {
	says := func(words string) bool { return strings.Contains(strings.ToLower(message), words) }
	return slices.ContainsFunc([]string{
		"unauthorized", "failed to authorize", "denied", "credentials", "forbidden", "too many requests", "toomanyrequests",
		"service unavailable", "bad gateway", "timeout", "no such host", "connection refused", "x509",
	}, says)
}

var wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

// ForReason names the effect that Kubernetes reports under a reason. DiskPressure, which has no entry, is disk-pressure.
func ForReason(reason string) model.Effect {
	for _, kind := range catalogue {
		if slices.Contains(kind.Reasons, reason) {
			return kind.Effect
		}
	}
	return model.Effect(strings.ToLower(wordBoundary.ReplaceAllString(reason, "$1$3-$2$4")))
}
