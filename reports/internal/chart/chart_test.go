package chart

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

var noon = time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC)

func minute(n int) *time.Time { return new(noon.Add(time.Duration(n) * time.Minute)) }

func TestAvailabilityHasATrackForEachWorkloadAndOneForItsPods(t *testing.T) {
	web := model.Object{Group: "apps", Resource: "deployments", Name: "web"}
	pod := func(name string) model.Object { return model.Object{Resource: "pods", Name: name} }
	c := New(Contents{
		Words: say.Setting{PeriodCoverage: query.PeriodCoverage{Since: noon, Until: *minute(60)}},
		Effects: []query.Effect{
			{Object: pod("a"), Workload: "deployments/web", WorkloadGroup: "apps", Effect: "oom-killed", StartedAt: *minute(1), EndedAt: minute(5)},
			{Object: pod("b"), Workload: "deployments/web", WorkloadGroup: "apps", Effect: "oom-killed", StartedAt: *minute(2), EndedAt: minute(9)},
			{Object: web, Effect: "unavailable", StartedAt: *minute(2), EndedAt: minute(10)},
			{Object: pod("c"), Workload: "deployments/web", WorkloadGroup: "apps", Effect: "oom-killed", StartedAt: *minute(30)},
		},
	})
	var got []string
	for _, span := range c.Lanes[0].Spans {
		got = append(got, fmt.Sprintf("%s: %s, to minute %v", c.Lanes[0].Tracks[span.Track].Name, span.Text, span.To.Sub(noon).Minutes()))
	}
	if want := []string{"deploy/web: unavailable, 8m, to minute 10", "pods: 2 pods, 8m, to minute 9", "pods: 1 pod, to minute 60"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTwoSidesOfALaneNeverLookAlike(t *testing.T) {
	// One pipeline meets thirty people, one in each lane.
	var lanes []Lane
	for i := range 30 {
		lanes = append(lanes, Lane{Tracks: []track{{Name: fmt.Sprint("person ", i), Writer: true}, {Name: "pipeline", Writer: true}}})
	}
	palette := paletteOf(lanes)
	for _, lane := range lanes {
		if person := lane.Tracks[0].Name; likeness(palette[person], palette["pipeline"]) > 0 {
			t.Errorf("%s has the hue %d beside %d", person, hues[palette[person]], hues[palette["pipeline"]])
		}
	}
}

func TestTicksOfABurstInAWeekAllDiffer(t *testing.T) {
	moments := []time.Time{noon.AddDate(0, 0, -7)}
	for i := range 20 {
		moments = append(moments, noon.Add(time.Duration(i)*time.Second))
	}
	ticks := newAxis(moments, nil).ticks()
	if distinct := slices.CompactFunc(slices.Clone(ticks), func(a, b tick) bool { return a.Text == b.Text }); len(distinct) < 3 || len(distinct) != len(ticks) {
		t.Errorf("the ticks are %v", ticks)
	}
}
