package lookup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
)

func TestAWholeUsernameMeansThatUserAlone(t *testing.T) {
	var log strings.Builder
	for i, user := range []string{"ben@example.com", "reuben@example.com"} {
		fmt.Fprintf(&log, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"id-%d","stage":"ResponseComplete",`+
			`"verb":"update","user":{"username":%q},"objectRef":{"resource":"configmaps","namespace":"shop","name":"flags"},`+
			`"responseStatus":{"code":200},"requestReceivedTimestamp":"2026-03-02T00:00:0%[1]dZ","stageTimestamp":"2026-03-02T00:00:0%[1]dZ"}`+"\n",
			i, user)
	}
	source := databasetest.Source(t, strings.NewReader(log.String()))
	for actor, want := range map[string][]query.Text{
		"Ben@example.com": {"ben@example.com"},
		"ben":             {"reuben@example.com", "ben@example.com"},
	} {
		filter, _, err := lookup.Select(t.Context(), source, query.Filter{Actor: actor}, lookup.Words{Args: []string{"cm/flags"}})
		if err != nil {
			t.Fatal(err)
		}
		writes, err := query.LatestWrites(t.Context(), source, filter, false)
		var users []query.Text
		for _, write := range writes {
			users = append(users, write.Username)
		}
		if err != nil || !slices.Equal(users, want) {
			t.Errorf("%s finds the writes of %v, want %v: %v", actor, users, want, err)
		}
	}
}
