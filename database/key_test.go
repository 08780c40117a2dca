package database

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

// secretUpdate is the audit event of the nth write to a Secret, an hour after the one before.
func secretUpdate(n int, password string) string {
	at := workload.Start.Add(time.Duration(n) * time.Hour).Format(time.RFC3339)
	body := fmt.Sprintf(`{"apiVersion":"v1","kind":"Secret","data":{"password":%q},`+
		`"metadata":{"name":"db","namespace":"shop","uid":"u","resourceVersion":"%d","labels":{"n":"%[2]d"}}}`, password, n)
	sent := strings.Replace(body, fmt.Sprintf(`"resourceVersion":"%d",`, n), "", 1)
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"RequestResponse","auditID":"id-%d",`+
		`"stage":"ResponseComplete","verb":"update","user":{"username":"oncall"},"requestURI":"/api/v1/namespaces/shop/secrets/db",`+
		`"objectRef":{"resource":"secrets","namespace":"shop","name":"db","apiVersion":"v1"},"responseStatus":{"code":200},`+
		`"requestObject":%s,"responseObject":%s,"requestReceivedTimestamp":%q,"stageTimestamp":%[4]q}`+"\n", n, sent, body, at)
}

func TestHashesUnderTwoKeysAreNeverCompared(t *testing.T) {
	const same, other = "c2FtZQ==", "b3RoZXI="
	t.Setenv(store.KeyVariable, "")
	var notes []string
	s := newDatabase(t, Options{}).store
	keyFile := s.Path() + ".key"
	open := func() database { return reopen(t, s, Options{Note: func(note string) { notes = append(notes, note) }}) }
	// Each run also lists the Secrets, at a time after all writes, if it is given what the listing shows.
	run := func(log, listed string) {
		t.Helper()
		d := open()
		how, err := d.ReadOptions(t.Context())
		check(t, err)
		var read []model.Observation
		check(t, ingest.ReadStream(t.Context(), "log", strings.NewReader(log), how, collect(&read)))
		if listed != "" {
			at, secret := workload.Start.AddDate(0, 0, 1), read[0].Object
			body := `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db","uid":"u"},"data":{"password":"` + listed + `"}}`
			snapshot, err := ingest.Observe(secret, []byte(body), at, model.Source{}, how.SecretKey)
			check(t, err)
			read = append(read, snapshot, model.Observation{Object: secret.Collection(), Kind: model.Listing, Received: at})
		}
		d.ingested(read)
	}
	expect := func(when string, writes int, changedBy ...string) {
		t.Helper()
		const changes = "SELECT audit_id FROM field_changes WHERE path = '.data.password' AND old_value IS NOT NULL"
		var want []string
		for _, id := range changedBy {
			want = append(want, `{"audit_id":"`+id+`"}`)
		}
		storetest.EqualRows(t, when, storetest.Rows(t, s, changes), want)
		if got := storetest.Rows(t, s, "FROM writes"); len(got) != writes {
			t.Errorf("%s there are %d writes, want %d", when, len(got), writes)
		}
	}

	run(secretUpdate(1, same), "")
	if info, err := os.Stat(keyFile); err != nil || info.Mode().Perm() != 0o600 || len(notes) > 0 {
		t.Fatalf("key file %v (%v), notes %q; want mode 0600 and none", info, err, notes)
	}
	check(t, os.Rename(keyFile, keyFile+".away"))
	later := secretUpdate(2, same) + secretUpdate(3, other)
	run(later, other)
	expect("without the key", 3)
	if _, err := os.Stat(keyFile); err == nil || len(notes) != 1 || !strings.Contains(notes[0], "--new-key") {
		t.Errorf("got the notes %q, and of a new key file %v; want one note and no file", notes, err)
	}

	check(t, os.Rename(keyFile+".away", keyFile))
	run(later, other)
	expect("with the key back", 3, "id-3")

	t.Setenv(store.KeyVariable, "another")
	run(secretUpdate(4, other), "")
	expect("under another key", 4, "id-3")

	d := open()
	check(t, d.GiveUpKey(t.Context()))
	check(t, d.Analyze(t.Context()))
	run(secretUpdate(5, other), "")
	expect("with the old key given up", 5)
	run(secretUpdate(1, same)+later+secretUpdate(4, other), "")
	expect("with the logs read again", 5, "id-3")
}
