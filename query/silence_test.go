package query_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/query"
)

func TestAPauseIsAHoleIfTheLogIsOtherwiseSteadier(t *testing.T) {
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	at := func(minutes int) time.Time { return noon.Add(time.Duration(minutes) * time.Minute) }
	// logOf has an event at each step of two hours, but none from 12:30 until 12:33, or from 12:36 until 12:38.
	logOf := func(step time.Duration) query.Source {
		var log strings.Builder
		for now := noon; !now.After(at(120)); now = now.Add(step) {
			if now.After(at(30)) && now.Before(at(33)) || now.After(at(36)) && now.Before(at(38)) {
				continue
			}
			fmt.Fprintf(&log, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"%d","stage":"ResponseComplete","verb":"get",`+
				`"requestURI":"/version","requestReceivedTimestamp":%q,"stageTimestamp":%[2]q}`+"\n", now.Unix(), now.Format(time.RFC3339))
		}
		return databasetest.Source(t, strings.NewReader(log.String()))
	}
	steady, sparse := logOf(10*time.Second), logOf(2*time.Minute)
	for name, test := range map[string]struct {
		source       query.Source
		since, until int
		want         string
	}{
		"a heartbeat":                 {steady, 0, 120, "12:30-12:33 12:36-12:38 "},
		"no heartbeat":                {sparse, 0, 120, ""},
		"a period after the holes":    {steady, 38, 120, ""},
		"a period that starts in one": {steady, 32, 120, "12:32-12:33 12:36-12:38 "},
		"a period that ends in one":   {steady, 0, 31, "12:30-12:31 "},
	} {
		coverage, err := query.CoverageOf(t.Context(), test.source, query.Filter{Since: at(test.since), Until: at(test.until)})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, gap := range coverage.Logs[0].Gaps {
			got += gap.After.Format("15:04-") + gap.Before.Format("15:04 ")
		}
		if got != test.want {
			t.Errorf("%s: the holes are %q, want %q", name, got, test.want)
		}
	}
}
