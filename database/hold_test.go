package database

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

var pruneSeed = flag.Uint64("prune-seed", 1, "seed of the moments at which recordings are pruned")

// whatIsOpen reads what no prune may change: what is open, and why.
func (d database) whatIsOpen() storetest.Contents {
	const (
		open    = `(FROM findings WHERE state <> 'fixed')`
		lasting = `(FROM internal.damage WHERE ended_at IS NULL)`
		named   = `(SELECT unnest([audit_id, other_audit_id]) FROM ` + open + `
			UNION SELECT unnest([audit_id, trigger_id]) FROM ` + lasting + `)`
		writes = `(FROM writes WHERE audit_id IN ` + named + ` AND name <> '')`
	)
	contents := storetest.Contents{}
	for name, query := range map[string]string{
		"findings": `FROM ` + open,
		"fights":   `FROM contested WHERE state <> 'fixed'`,
		"effects":  `FROM ` + lasting,
		"writes":   `FROM ` + writes,
		"deploys":  `FROM deploys SEMI JOIN ` + writes + ` USING (deploy_id)`,
		"intents":  `FROM intents SEMI JOIN (FROM objects WHERE NOT deleted) USING (object_id)`,
		"values": `FROM field_values
			SEMI JOIN (SELECT object_id, path, unnest([audit_id, other_audit_id]) AS audit_id FROM ` + open + `) USING (object_id, path, audit_id)`,
	} {
		contents[name] = d.rows(query)
	}
	return contents
}

func sameOpen(t *testing.T, when string, got, want storetest.Contents) {
	t.Helper()
	for relation := range want {
		storetest.EqualRows(t, when+", "+relation, got[relation], want[relation])
	}
}

func TestPruningLeavesWhatIsOpenAndWhy(t *testing.T) {
	t.Parallel()
	folders, err := os.ReadDir(recordings)
	check(t, err)
	for i, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			// The log ends at a random moment, so that some of its outages are still going on.
			random, log := rand.New(rand.NewPCG(*pruneSeed, uint64(i))), recorded(t, folder.Name()+"/audit.jsonl.gz")
			slices.SortFunc(log, func(a, b model.Observation) int { return a.Received.Compare(b.Received) })
			log = log[:len(log)*3/4+random.IntN(len(log)/4)]
			end := log[len(log)-1].Received

			d := newDatabase(t, Options{})
			check(t, os.WriteFile(d.store.Path()+".key", readOptions.SecretKey, 0o600))
			check(t, d.Add(t.Context(), model.Batch{Activity: []model.Activity{{First: end, Last: end}}}))
			want := d.ingested(log).whatIsOpen()
			if len(want["findings"])+len(want["effects"]) == 0 {
				t.Fatal("nothing is open")
			}
			writesBefore := len(d.rows("SELECT 1 FROM writes"))

			within, longAfter := log[random.IntN(len(log))].Received, end.AddDate(0, 1, 0)
			for _, before := range []time.Time{within, longAfter} {
				when := "pruned before " + before.Format(time.RFC3339Nano)
				check(t, d.Prune(t.Context(), before))
				sameOpen(t, when, d.whatIsOpen(), want)
				check(t, d.Rebuild(t.Context()))
				sameOpen(t, when+" and rebuilt", d.whatIsOpen(), want)
			}
			writes := len(d.rows("SELECT 1 FROM writes"))
			t.Logf("%d of %d writes are left, for %d findings and %d effects", writes, writesBefore, len(want["findings"]), len(want["effects"]))
			if writes >= writesBefore {
				t.Error("nothing was dropped")
			}
		})
	}
}

func TestWhatWasHeldGoesOnceItIsFixed(t *testing.T) {
	t.Parallel()
	fight := generated(t, workload.ConfigMaps{Objects: 1, WritesEach: 100})
	end := fight[len(fight)-1].Received
	d := newDatabase(t, Options{}).ingested(fight)
	open := d.rows("SELECT finding_id FROM findings WHERE state = 'open'")
	check(t, d.Prune(t.Context(), end.Add(time.Hour)))
	if kept := d.rows("SELECT finding_id FROM findings"); len(open) == 0 || !slices.Equal(kept, open) {
		t.Errorf("of %d open findings, %d are left", len(open), len(kept))
	}
	d.ingested([]model.Observation{{Object: fight[0].Object, Kind: model.Absence, UID: fight[0].UID, Received: end.Add(2 * time.Hour)}})
	check(t, d.Prune(t.Context(), end.Add(3*time.Hour)))
	storetest.EqualRows(t, "what is left", d.rows("SELECT object_id FROM internal.objects UNION SELECT object_id FROM internal.findings"), nil)
}

func TestAnObjectThatIsWrittenMeanwhileIsPrunedToo(t *testing.T) {
	t.Parallel()
	all := generated(t, workload.ConfigMaps{Objects: 1, WritesEach: 2000})
	before, whole := all[1000].Received, newDatabase(t, Options{}).ingested(all)

	// The evidence comes between the prune's analysis and its first batch.
	d := newDatabase(t, Options{}).ingested(all[:1990]).flushed(all[1990:])
	check(t, d.pruneAnalyzed(t.Context(), before))
	if old := d.rows("FROM internal.chunks WHERE first_received < '" + all[990].Received.Format(time.RFC3339Nano) + "'"); len(old) > 0 {
		t.Errorf("%d chunks of old evidence are left", len(old))
	}
	storetest.Equal(t, d.since(before), whole.since(before))
}
