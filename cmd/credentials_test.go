package cmd

import (
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// credentialFight has two writers fight over a password, an address that holds one, and a plain setting.
func credentialFight(t *testing.T) workspace {
	var log madeUpLog
	for i := range 5 {
		at, by, side := monday.Add(time.Duration(i)*time.Minute), []madeUpWriter{reconciler, operator}[i%2], []string{"one", "two"}[i%2]
		log.set(at, by, "login", "canary-"+side, "db-password")
		log.set(at, by, "address", "postgres://app:canary-"+side+"@db/"+strings.Repeat("shop", 20), "url")
		log.set(at, by, "logging", "plain-"+side, "level")
	}
	return log.ingest(t)
}

func TestCredentialsLeaveOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	w := credentialFight(t)
	w.write("m.yaml", []byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: login, namespace: shop}, data: {db-password: canary-new}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: logging, namespace: shop}, data: {level: plain-new}}`))
	for command, formats := range map[string][]string{
		"report postmortem": {"text", "markdown", "json", "html"},
		"report contested":  {"text", "markdown", "json", "html"},
		"check -f m.yaml":   {"table", "wide", "json"},
	} {
		for _, format := range formats {
			document, remarks := w.run(exitDone, append(strings.Fields(command), "-o", format)...)
			mustContain(t, document, "masked#", "plain-one")
			mustNotContain(t, document+remarks, "canary")
		}
		document, _ := w.run(exitDone, append(strings.Fields(command), "--show-values")...)
		mustContain(t, document, "canary-one")
	}

	comment, _ := w.run(exitDone, "check", "-f", "m.yaml", "-o", "markdown")
	mustContain(t, comment, "db-password", "(withheld)")
	mustNotContain(t, comment, "canary", "plain-")

	download := w.explore().get(http.StatusOK, "postmortem")
	mustContain(t, download, "postgres://app:masked#")
	mustNotContain(t, download, "canary")

	receiver := newInbox(t)
	report, _ := w.run(exitDone, "report", "contested", "--show-values", "--notify", receiver.URL)
	mustContain(t, report, "canary-one")
	mustNotContain(t, receiver.only(t), "canary", "plain-")
	report, _ = w.run(exitDone, "report", "contested", "--notify-values", "--notify", receiver.URL)
	mustNotContain(t, report, "canary")
	mustContain(t, receiver.only(t), "canary-one")
}

func TestWhatHoldsCredentialsIsItsOwnersAlone(t *testing.T) {
	t.Parallel()
	w := credentialFight(t)
	w.run(exitDone, "export", "out")
	w.run(exitDone, "report", "postmortem", "--show-values", "--out", "out/whole.html")
	seen := 0
	err := filepath.WalkDir(filepath.Join(w.dir, "out"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		seen++
		return err
	})
	if err != nil || seen < 10 {
		t.Errorf("saw %d files and folders: %v", seen, err)
	}
}
