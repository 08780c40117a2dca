package database

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

// deployLog is a handwritten audit log, in the shape that the tools' documentation gives.
type deployLog struct {
	*testing.T
	now   time.Time
	lines []string
}

// client is a user with a program.
type client struct{ username, agent, query string }

func newDeployLog(t *testing.T) *deployLog {
	t.Setenv(store.KeyVariable, string(readOptions.SecretKey))
	return &deployLog{T: t, now: time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)}
}

func (l *deployLog) wait(d time.Duration) { l.now = l.now.Add(d) }

// write logs a request to GROUP/RESOURCE/NAMESPACE/NAME[/SUBRESOURCE]. Its body has single quotes, and is left out if empty.
func (l *deployLog) write(by client, verb, target, body string) {
	l.wait(50 * time.Millisecond)
	parts := append(strings.Split(target, "/"), "")
	code, bodies := 200, ""
	if verb == "create" || verb == "first apply" {
		code = 201
	}
	if strings.HasSuffix(verb, "apply") {
		verb = "patch"
	}
	if body != "" {
		bodies = `,"requestObject":` + strings.ReplaceAll(body, "'", `"`)
	}
	l.lines = append(l.lines, fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","stage":"ResponseComplete","auditID":"w%d","verb":%q,`+
		`"requestURI":"/?%s","user":{"username":%q},"userAgent":%q,"responseStatus":{"code":%d},`+
		`"objectRef":{"apiGroup":%q,"apiVersion":"v1","resource":%q,"namespace":%q,"name":%q,"subresource":%q}%s,`+
		`"requestReceivedTimestamp":%q,"stageTimestamp":%q}`,
		len(l.lines)+1, verb, by.query, by.username, by.agent, code, parts[0], parts[1], parts[2], parts[3], parts[4], bodies,
		l.now.Format(time.RFC3339Nano), l.now.Add(time.Millisecond).Format(time.RFC3339Nano)))
}

// record logs a write of a release record, or with an empty status one without its body.
func (l *deployLog) record(by client, verb, release string, revision int, status, manifest string) {
	name, body := fmt.Sprintf("sh.helm.release.v1.%s.v%d", release, revision), ""
	if status != "" {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		quoted, _ := json.Marshal(manifest)
		fmt.Fprintf(packer, `{"info":{"status":%q,"last_deployed":%q},"chart":{"metadata":{"name":"shop","version":"1.0.0"}},"manifest":%s}`,
			status, l.now.Format(time.RFC3339), quoted)
		check(l.T, packer.Close())
		body = fmt.Sprintf(`{'apiVersion':'v1','kind':'Secret','metadata':{'name':'%s'},'data':{'release':'%s'}}`,
			name, base64.StdEncoding.EncodeToString(base64.StdEncoding.AppendEncode(nil, packed.Bytes())))
	}
	l.write(client{by.username, by.agent, ""}, verb, "/secrets/shop/"+name, body)
}

// ingested loads the log at once, and checks that loading it shuffled and in pieces gives the same.
func (l *deployLog) ingested() database {
	l.Helper()
	file := filepath.Join(l.TempDir(), "audit.log")
	check(l.T, os.WriteFile(file, []byte(strings.Join(l.lines, "\n")), 0o600))
	var observations []model.Observation
	whole, pieces := newDatabase(l.T, Options{}), newDatabase(l.T, Options{})
	check(l.T, ingest.Read(l.Context(), []string{file}, readOptions, func(batch model.Batch) error {
		observations = append(observations, batch.Observations...)
		period := model.Batch{Activity: batch.Activity}
		return errors.Join(whole.Add(l.Context(), period), pieces.Add(l.Context(), period))
	}))
	whole.ingested(observations)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(observations), func(i, j int) { observations[i], observations[j] = observations[j], observations[i] })
	for piece := range slices.Chunk(observations, len(observations)/2+1) {
		pieces.ingested(piece)
	}
	for _, relation := range []string{"deploys", "intents", "findings", "effects"} {
		storetest.EqualRows(l.T, relation, pieces.rows("FROM "+relation), whole.rows("FROM "+relation))
	}
	return whole
}

// expect compares rows, each spelt as its columns that are not NULL.
func (d database) expect(query string, want ...string) {
	d.t.Helper()
	var got string
	check(d.t, d.store.DB().QueryRowContext(d.t.Context(),
		`SELECT coalesce(string_agg(text, chr(10)), '') FROM (SELECT concat_ws(' ', *COLUMNS(*)) AS text FROM (`+query+`))`).Scan(&got))
	if got != strings.Join(want, "\n") {
		d.t.Errorf("%s\ngot:\n%s\nwant:\n%s", query, got, strings.Join(want, "\n"))
	}
}

func configMapOf(name, metadata, data string) string {
	return fmt.Sprintf(`{'apiVersion':'v1','kind':'ConfigMap','metadata':{'name':'%s'%s},'data':{%s}}`, name, metadata, data)
}
