package store

import (
	"slices"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestNoSymptomFromBeforeAPruneIsNew(t *testing.T) {
	horizon := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	earlier := horizon.Add(-time.Hour)
	symptom := func(name string, at time.Time) model.Damage {
		var d model.Damage
		d.Object.Name, d.Effect, d.StartedAt, d.Recovery = name, "unavailable", at, "repair of "+name
		return d
	}
	spared, unpruned := symptom("spared", earlier), symptom("ingested since", earlier)
	damage := []model.Damage{spared, symptom("invented", earlier), unpruned, symptom("recent", horizon)}
	pruned := PrunedEffects{
		horizon:  horizon,
		spared:   map[effectKey]bool{{spared.Object.ID(), spared.Effect, earlier.UnixMicro()}: true},
		unpruned: map[int64]bool{unpruned.Object.ID(): true},
	}
	kept := []model.Judgement{{AuditID: "repair of spared"}, {AuditID: "rest of that deploy", AlongWith: "repair of spared"}}
	damage, judgements := pruned.Sift(damage, append([]model.Judgement{{AuditID: "repair of invented"}}, kept...))
	var names []string
	for _, d := range damage {
		names = append(names, d.Object.Name)
	}
	if want := []string{"spared", "ingested since", "recent"}; !slices.Equal(names, want) {
		t.Errorf("the symptoms of %q are left, want those of %q", names, want)
	}
	if !slices.Equal(judgements, kept) {
		t.Errorf("the judgements left are %v, want only those of the spared symptom's repair", judgements)
	}
}
