package cmd

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures"
)

// processes runs the real command in a folder, each time as a process of its own.
type processes struct {
	t   *testing.T
	dir string
}

func (p processes) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(p.t.Context(), "fieldtrail", args...)
	command.Dir, command.Env = p.dir, []string{"FIELDTRAIL_WIDTH=100"}
	return command
}

// transcript is all that a command prints, and how it ends.
func (p processes) transcript(args ...string) string {
	output, err := p.command(args...).CombinedOutput()
	if err != nil {
		return string(output) + err.Error()
	}
	return string(output)
}

// serve returns once the server listens. Its stop expects a clean exit.
func (p processes) serve(flags ...string) (url string, stop func()) {
	command := p.command(append([]string{"serve", "--listen=127.0.0.1:0", "--log-format=json"}, flags...)...)
	stderr, err := command.StderrPipe()
	if err != nil || command.Start() != nil {
		p.t.Fatal("cannot start serve")
	}
	log := bufio.NewScanner(stderr)
	for url == "" {
		var line struct{ URL string }
		if !log.Scan() || json.Unmarshal(log.Bytes(), &line) != nil {
			p.t.Fatalf("serve said %q", log.Text())
		}
		url = line.URL
	}
	return url, func() {
		_ = command.Process.Signal(syscall.SIGTERM) // Wait tells if it had ended.
		rest, _ := io.ReadAll(stderr)
		if err := command.Wait(); err != nil {
			p.t.Errorf("serve: %v: %s", err, rest)
		}
	}
}

func (p processes) withIncidents() processes {
	database, err := incidentsDatabase()
	if err == nil {
		err = os.WriteFile(filepath.Join(p.dir, "fieldtrail.duckdb"), database, 0o600)
	}
	if err != nil {
		p.t.Fatal(err)
	}
	return p
}

func TestBackupAndExportWorkWhileServeRuns(t *testing.T) {
	t.Parallel()
	served, plain := processes{t, t.TempDir()}.withIncidents(), processes{t, t.TempDir()}.withIncidents()
	_, stop := served.serve()
	defer stop()
	want := plain.transcript("findings", "-o", "csv")
	for _, copied := range []struct {
		from      processes
		how, into string
	}{{served, "backup", "copy.duckdb"}, {served, "export", "parquet"}, {plain, "backup", "copy.duckdb"}} {
		said := copied.from.transcript(copied.how, copied.into)
		if got := copied.from.transcript("findings", "-o", "csv", "--db", copied.into); got != want {
			t.Errorf("%s said %s, and its findings are\n%.1000s\nwant\n%.1000s", copied.how, said, got, want)
		}
	}
	if got := served.transcript("backup", "fieldtrail.duckdb"); !strings.Contains(got, "exists; name a new file") {
		t.Errorf("a backup onto the database: %s", got)
	}
}

func TestServeStoresReportsAndNotifies(t *testing.T) {
	t.Parallel()
	notified := make(chan []byte, 100)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		notified <- body
	}))
	defer chat.Close()
	p := processes{t, t.TempDir()}
	url, stop := p.serve("--schedule=@every 1s", "--period=5000w", "--out=weekly.md", "--notify="+chat.URL)
	for range 2 { // as after a lost acknowledgement
		response, err := http.Post(url+"/audit", "application/json", fixtures.Incidents())
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("posting the log: %v, %v", response, err)
		}
	}
	for waiting := true; waiting; {
		select {
		case body := <-notified:
			waiting = !bytes.Contains(body, []byte("hpa-revert"))
		case <-time.After(time.Minute):
			t.Fatal("no notification told of the fight")
		}
	}
	stop()
	if report, err := os.ReadFile(filepath.Join(p.dir, "weekly.md")); err != nil || !bytes.Contains(report, []byte("replicas")) {
		t.Errorf("the report: %v\n%s", err, report)
	}
	const totals = "SELECT (SELECT count(*) FROM writes), (SELECT count(*) FROM field_changes), (SELECT bit_xor(hash(finding_id)) FROM findings)"
	if got, want := p.transcript("query", totals), (processes{t, t.TempDir()}).withIncidents().transcript("query", totals); got != want {
		t.Errorf("after the webhook:\n%s\nafter ingest:\n%s", got, want)
	}
}

func TestServePrunesAsItStarts(t *testing.T) {
	t.Parallel()
	p := processes{t, t.TempDir()}
	const event = `{"auditID":"%","stage":"ResponseComplete","verb":"delete","user":{"username":"oncall@example.com"},"responseStatus":{"code":200},` +
		`"requestURI":"/api/v1/namespaces/shop/configmaps/x","objectRef":{"resource":"configmaps","namespace":"shop","name":"%"},` +
		`"requestReceivedTimestamp":"%","stageTimestamp":"%"}` + "\n"
	old, recent := time.Now().AddDate(0, 0, -91).Format(time.RFC3339), time.Now().AddDate(0, 0, -89).Format(time.RFC3339)
	ingest := p.command("ingest", "-")
	ingest.Stdin = strings.NewReader(strings.ReplaceAll(event, "%", old) + strings.ReplaceAll(event, "%", recent))
	if output, err := ingest.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	_, stop := p.serve("--retain=90d")
	defer stop()
	onlyRecent := regexp.MustCompile(`^audit_id\s+` + regexp.QuoteMeta(recent) + `\s*$`)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if got := p.transcript("query", "-o", "csv", "SELECT audit_id FROM writes"); onlyRecent.MatchString(got) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the writes that are left:\n%s", got)
		}
	}
}
