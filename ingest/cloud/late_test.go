package cloud

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/cloudtest"
)

// arrangements are the services, and those of their plans that are billed for each scan.
func arrangements(t *testing.T, log []cloudtest.Entry, test func(t *testing.T, service *cloudtest.Service, source string, billed bool)) {
	for _, provider := range cloudtest.Providers {
		t.Run(provider.Name, func(t *testing.T) {
			service := cloudtest.Start(t, provider, log)
			test(t, service, service.Source, false)
		})
	}
	t.Run("aks on the Basic plan", func(t *testing.T) {
		service := cloudtest.Start(t, cloudtest.AKS, log)
		test(t, service, service.Source+"&table=AKSAudit&plan=basic", true)
	})
	t.Run("eks of the Infrequent Access class", func(t *testing.T) {
		service := cloudtest.Start(t, cloudtest.EKS, log)
		service.InfrequentAccess = true
		test(t, service, service.Source, true)
	})
}

func TestAStreamThatLagsLosesNothing(t *testing.T) {
	second := cloudtest.OnServer(1, cloudtest.Log("second", "patch", noon, time.Minute, 240))
	arrangements(t, slices.Concat(afternoon, second[:30]), func(t *testing.T, service *cloudtest.Service, source string, billed bool) {
		got, next := newShelf(), Options{Until: untilFour.Until, Frequent: true}
		got.mustFetch(t, source, untilFour)
		got.wantWhole(t, 240+30)

		// It is still hours behind. Where that costs money, it is searched for only once it has caught up.
		service.Add(second[30:90]...)
		got.mustFetch(t, source, next)
		if !billed {
			got.wantWhole(t, 240+90)
		}

		service.Add(second[90:]...)
		got.mustFetch(t, source, next)
		if !billed {
			got.wantWhole(t, 240+240)
		}

		// The last hour settles once the log has moved on.
		next.Until = next.Until.Add(2 * time.Hour)
		service.Add(cloudtest.Log("later", "patch", next.Until.Add(-time.Minute), 0, 1)...)
		got.mustFetch(t, source, next)
		got.mustFetch(t, source, next)
		got.wantWhole(t, 240+240+1)
	})
}

func TestAStreamThatIsFirstHeardLateLosesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
		service.PageSize = 0
		got.mustFetch(t, service.Source, untilFour)
		service.Add(cloudtest.OnServer(1, cloudtest.Log("backlog", "patch", noon, 10*time.Minute, 24))...)
		service.Add(cloudtest.OnServer(2, cloudtest.Log("brief", "patch", noon.Add(200*time.Minute), 0, 1))...)
		got.mustFetch(t, service.Source, Options{Until: untilFour.Until})
		got.wantWhole(t, 240+24+1)
	})
}

func TestASearchThatBreaksOffIsMadeUp(t *testing.T) {
	second := cloudtest.OnServer(1, cloudtest.Log("second", "patch", noon, time.Minute, 240))
	service, got := cloudtest.Start(t, cloudtest.Loki, slices.Concat(afternoon, second[:10])), newShelf()
	got.mustFetch(t, service.Source, untilFour)
	service.Add(second[10:]...)
	got.full = func(ingest.Batch) bool {
		_, hasLast := got.writes["second-239"]
		service.Deny(hasLast)
		return false
	}
	wantError(t, got.fetch(t, service.Source, Options{Until: untilFour.Until}), "late entries")
	got.full = nil
	service.Deny(false)
	got.mustFetch(t, service.Source, Options{Until: untilFour.Until})
	got.wantWhole(t, 480)
}

func TestPollingABilledTableScansEachMinuteTwice(t *testing.T) {
	service, got := cloudtest.Start(t, cloudtest.AKS, afternoon), newShelf()
	source := service.Source + "&table=AKSAudit&plan=basic"
	start := noon.Add(2 * time.Hour)
	got.mustFetch(t, source, Options{Since: noon, Until: start})
	service.Scanned()
	for poll := 1; poll <= 24; poll++ {
		got.mustFetch(t, source, Options{Until: start.Add(time.Duration(poll) * 5 * time.Minute), Frequent: true})
	}
	got.wantWhole(t, 240)
	if scanned := service.Scanned(); scanned > 4*time.Hour+time.Minute {
		t.Errorf("two hours of polls scanned %s", scanned)
	}
}

func TestWhatLokiNoLongerHasIsPassedOver(t *testing.T) {
	service, got := cloudtest.Start(t, cloudtest.Loki, afternoon), newShelf()
	service.Retention = noon.Add(-time.Hour)
	got.mustFetch(t, service.Source, Options{Since: noon.AddDate(0, 0, -9), Until: untilFour.Until})
	got.wantWhole(t, 240)
	if !strings.Contains(strings.Join(got.notes, " "), "no longer has") {
		t.Errorf("the notes are %q", got.notes)
	}
}

func TestAStreamIsAddedToTheSelector(t *testing.T) {
	query := loki{query: "{job=~\"a}\\\"\",b=`}`} |= \"}\""}.ofStream(`node="1"`).query
	if want := "{job=~\"a}\\\"\",b=`}`,node=\"1\"} |= \"}\""; query != want {
		t.Errorf("got %s, want %s", query, want)
	}
}
