package cmd

import (
	"bufio"
	"bytes"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
)

// site is an explorer that the real command serves until the test ends.
type site struct {
	t   testing.TB
	url string
	// token is that of the address which was printed, if it had one.
	token  string
	client *http.Client
}

var explorerAddress = regexp.MustCompile(`explorer(?: is at |=)(http\S+)`)

// startSite runs a command in a folder, and waits for it to say where its explorer is.
func startSite(t testing.TB, dir string, args ...string) site {
	t.Helper()
	command := exec.Command("fieldtrail", args...)
	output, err := command.StdoutPipe()
	command.Dir, command.Env, command.Stderr = dir, []string{}, command.Stdout
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start fieldtrail")
	}
	t.Cleanup(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // Wait tells if it had ended.
		rest, _ := io.ReadAll(output)
		if err := command.Wait(); err != nil {
			t.Errorf("fieldtrail %q: %v: %s", args, err, rest)
		}
	})
	var said string
	for lines := bufio.NewScanner(output); lines.Scan(); said += lines.Text() {
		if address := explorerAddress.FindStringSubmatch(lines.Text()); address != nil {
			return visitSite(t, address[1])
		}
	}
	t.Fatalf("fieldtrail %q said %s", args, said)
	return site{}
}

// visitSite opens the address that was printed, as a browser would, and keeps its cookie.
func visitSite(t testing.TB, printed string) site {
	t.Helper()
	base, token, _ := strings.Cut(printed, "?")
	jar, _ := cookiejar.New(nil) // it fails on no options
	s := site{t, base, token, &http.Client{Jar: jar}}
	if token != "" {
		s.get(http.StatusOK, "icon.svg?"+token)
	}
	return s
}

func (w workspace) explore(flags ...string) site {
	w.t.Helper()
	return startSite(w.t, w.dir, append([]string{"ui", "--listen=127.0.0.1:0"}, flags...)...)
}

// get follows redirects, checks the status, and returns the page.
func (s site) get(status int, address string) string {
	s.t.Helper()
	response, err := s.client.Get(s.url + address)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		s.t.Fatalf("%s: %s, %v, want %d\n%.2000s", address, response.Status, err, status, pageText(string(page)))
	}
	if policy := response.Header.Get("Content-Security-Policy"); status != http.StatusUnauthorized && (!strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe")) {
		s.t.Errorf("%s has the policy %q", address, policy)
	}
	return string(page)
}

var (
	inlineTag = regexp.MustCompile(`</?(code|span|strong|a)\b[^>]*>`)
	anyTag    = regexp.MustCompile(`<[^>]*>`)
	hrefs     = regexp.MustCompile(`href="([^"#][^"]*)"`)
)

// pageText is a page without its markup.
func pageText(page string) string {
	return html.UnescapeString(strings.Join(strings.Fields(anyTag.ReplaceAllString(inlineTag.ReplaceAllString(page, ""), " ")), " "))
}

func (s site) read(address string) string {
	s.t.Helper()
	return pageText(s.get(http.StatusOK, address))
}

// linkTo is the first link on a page that starts with a prefix.
func (s site) linkTo(prefix, address string) string {
	s.t.Helper()
	for _, href := range hrefs.FindAllStringSubmatch(s.get(http.StatusOK, address), -1) {
		if strings.HasPrefix(href[1], prefix) {
			return html.UnescapeString(href[1])
		}
	}
	s.t.Fatalf("%s has no link to %s", address, prefix)
	return ""
}

const (
	flagsPage = "object?type=cm&name=flags&namespace=shop"
	webPage   = "object?type=deploy&name=web&namespace=hpa-revert"
)

// outageWorkspace holds a whole cluster's life, in which a Helm upgrade of chat/indexer undoes a hotfix of its memory.
func outageWorkspace(t *testing.T) workspace {
	t.Helper()
	return recordedWorkspace(t, "life")
}

// hotfixLog has a create, a change by hand an hour later, and its revert an hour after that.
func hotfixLog() *madeUpLog {
	var log madeUpLog
	log.set(monday, reconciler, "flags", "on", "checkout", "search")
	log.set(monday.Add(time.Hour), madeUpWriter{"oncall@example.com", "kubectl-edit"}, "flags", "off", "checkout")
	log.set(monday.Add(2*time.Hour), reconciler, "flags", "on", "checkout")
	log.reads(monday, 3*time.Hour)
	return &log
}

func TestExplorerShowsAnObjectAtAnyMoment(t *testing.T) {
	t.Parallel()
	s := hotfixLog().ingest(t).explore()
	for address, want := range map[string]string{
		"":                                     "gitops:reconciler undid what oncall@example.com did to data.checkout of configmaps/flags in shop",
		"?state=fixed":                         "None, as far as the log shows",
		"?actor=oncall":                        "oncall@example.com (kubectl-edit) updated configmaps/flags in shop",
		"write?id=id-2":                        "data.checkout on off",
		flagsPage + "&at=2026-03-02+01:00:00":  `checkout: "off" 01:00:00 oncall@example.com kubectl-edit`,
		flagsPage + "&at=2026-03-02T00:59:59Z": `checkout: "on" 00:00:00 gitops:reconciler reconciler`,
		flagsPage + "&at=2026-03-01":           "The evidence of this object has not begun",
		flagsPage + "&tab=diff":                "No field differs",
		flagsPage + "&since=2026-03-02T01:30Z": "Writes 1",
		flagsPage + "&field=search":            "data.search gitops:reconciler",
		flagsPage + "&field=data":              "data.search ×",
		flagsPage + "&field=serach":            "did you mean: .data.search",
		"search?q=cm/flags+-n+shop":            "configmaps/flags -n shop · fieldtrail",
		flagsPage + "&base=2026-03-02+02:30+%2B02:00&at=2026-03-02+03:30+%2B02:00": "on off",
		"search?q=oncall":                       "about oncall@example.com",
		"search?q=shop":                         "Namespaces shop Objects configmaps/flags -n shop",
		"search?q=cm/flags+-n+elsewhere":        "Nothing in the database matches",
		"sql?q=FROM+range(1000)":                "The first 500 rows",
		"postmortem?until=2026-03-02T01:30:00Z": "oncall@example.com overrode gitops:reconciler",

		flagsPage + "&base=2026-03-02T00:30Z&at=2026-03-02T01:30Z": "data.checkoutoncall@example.com at 01:00:00 on off",
	} {
		if page := s.read(address); !strings.Contains(page, want) {
			t.Errorf("%s lacks %q:\n%.3000s", address, want, page)
		}
	}
}

func TestExplorerSaysWhereAListOfWritesEnds(t *testing.T) {
	t.Parallel()
	var log madeUpLog
	for i := range 210 {
		log.set(monday, reconciler, fmt.Sprint("flags-", i), "on", "key")
	}
	log.event(monday.Add(time.Hour), operator, "deletecollection", "", "")
	ofCollection := strings.ReplaceAll(log.events.String(), "configmaps/x", "configmaps")
	log.events.Reset()
	log.events.WriteString(ofCollection)
	s := log.ingest(t).explore()
	mustContain(t, s.read(s.linkTo("sql?q=", "write?id=id-211")), "210 rows")
	mustContain(t, s.read("object?type=cm&name=flags-0"), "fieldtrail history configmaps/flags-0 -n shop --routine lists them")
}

func TestExplorerSaysWhatIsWrongWithAnAddress(t *testing.T) {
	t.Parallel()
	s := hotfixLog().ingest(t).explore()
	for _, c := range []struct {
		status        int
		address, want string
	}{
		{404, "?namespace=shpo", "did you mean: shop"},
		{404, "object?type=cm&name=flag", "did you mean: configmaps/flags -n shop"},
		{404, "object", "name an object"},
		{404, "write?id=none", "no write with the audit id"},
		{404, "finding?id=none", "no finding"},
		{404, "elsewhere", "no such page"},
		{404, "favicon.ico", "no such page"},
		{404, "deploy?id=none", "no deploy"},
		{400, "?state=shut", "none of open, fixed and all"},
		{400, "?since=teatime", "cannot read since"},
		{400, "?since=2026-03-03&until=2026-03-02", "ends before it starts"},
		{422, "sql?q=DROP+VIEW+writes", "read-only"},
		{422, "sql?q=SELECT+1%3BSELECT+2", "exactly one"},
		{400, "?namespace=%zz", "cannot read the address"},
		{422, "sql?q=SELECT+nosuch+FROM+writes", "LINE 1: SELECT nosuch"},
		{422, "sql?q=" + url.QueryEscape("FROM read_text('audit.log')"), "does not allow read_text()"},
		{200, "?since=2026-04-01&until=2026-04-02", "This is not an all-clear"},
	} {
		mustContain(t, pageText(s.get(c.status, c.address)), c.want)
	}
	response, err := s.client.PostForm(s.url+"sql", url.Values{"q": {"SELECT 1"}})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusMethodNotAllowed {
		t.Errorf("a POST gets %s", response.Status)
	}
}

func TestExplorerLinksAllLeadSomewhereAndKeepTextAsText(t *testing.T) {
	t.Parallel()
	s := hostileLog().ingest(t).explore()
	queue, seen := []string{"./"}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		// One visit for each form of address is enough.
		address, _ := url.Parse(queue[0])
		form := address.Path + address.Query().Get("tab") + regexp.MustCompile(`=[^&]*`).ReplaceAllString(address.RawQuery, "")
		if seen[form] || strings.Count(address.RawQuery, "&") > 4 {
			continue
		}
		seen[form] = true
		page := s.get(http.StatusOK, queue[0])
		if strings.Contains(page, "<img src=x") || strings.ContainsAny(pageText(page), "\x1b\u202e") {
			t.Errorf("%s lets hostile text through", queue[0])
		}
		for _, href := range hrefs.FindAllStringSubmatch(page, -1) {
			if address.Path != "postmortem" {
				queue = append(queue, html.UnescapeString(href[1]))
			}
		}
	}
	if len(seen) < 15 {
		t.Errorf("reached only %v", seen)
	}
}

func TestExplorerLeavesTheDatabaseFreeAndHeedsNewRules(t *testing.T) {
	t.Parallel()
	log := hotfixLog()
	w := log.ingest(t)
	w.write("rules.yaml", []byte("rules: []"))
	s := w.explore("--rules", "rules.yaml")
	s.get(http.StatusNotFound, "object?type=cm&name=later")

	log.set(monday.Add(3*time.Hour), operator, "later", "on", "key")
	w.write("audit.log", log.events.Bytes())
	w.run(exitDone, "ingest", "audit.log")
	mustContain(t, s.read("object?type=cm&name=later"), "shop:operator (operator) created configmaps/later")

	w.write("rules.yaml", []byte("rules: [{action: quiet, namespace: shop, reason: known}]"))
	mustContain(t, s.read(""), "2 findings quieted by your rules")
}

func TestExplorerIsTheSameOverAFileOverServeAndInServe(t *testing.T) {
	t.Parallel()
	w, served := incidentsWorkspace(t), incidentsWorkspace(t)
	plain := w.explore()
	hosted := startSite(t, served.dir, "serve", "--listen=127.0.0.1:0", "--ui-listen=127.0.0.1:0")
	hosted.get(http.StatusOK, "")
	beside := served.explore()
	for _, address := range []string{"?namespace=hpa-revert", webPage + "&tab=diff", plain.linkTo("finding", webPage), plain.linkTo("write", webPage), "sql?ready=scaled-down"} {
		want := plain.read(address)
		if hosted.read(address) != want || beside.read(address) != want {
			t.Errorf("%s differs:\n%s\n%s\n%s", address, want, hosted.read(address), beside.read(address))
		}
	}
}

func TestExplorerNeedsTheReadTokenOrLoopback(t *testing.T) {
	t.Parallel()
	const token = "0123456789abcdef"
	w := hotfixLog().ingest(t)
	w.write("read", []byte(token))
	_, refusal := w.run(exitUsage, "ui", "--listen=:0")
	mustContain(t, refusal, "--read-token-file", "--trust-proxy")
	_, refusal = w.run(exitUsage, "serve", "--ui-listen=:0")
	mustContain(t, refusal, "--read-token-file", "--ui-trust-proxy")

	for _, s := range []site{
		startSite(t, w.dir, "serve", "--listen=127.0.0.1:0", "--ui-listen=127.0.0.1:0", "--read-token-file=read"),
		w.explore("--read-token-file=read"),
	} {
		s.get(http.StatusUnauthorized, "")
		s.url = strings.Replace(s.url, "//", "//anyone:"+token+"@", 1)
		mustContain(t, s.read(""), "configmaps/flags")
	}
}

// BenchmarkExplorer opens each page of a database of a million writes, a fifth of which override. The
// database is opened anew for each page, as the command does. FIELDTRAIL_DB names a file to keep it in.
func BenchmarkExplorer(b *testing.B) {
	dir, db := b.TempDir(), "million.duckdb"
	if kept := os.Getenv("FIELDTRAIL_DB"); kept != "" {
		db = kept
	}
	if _, err := os.Stat(db); err != nil {
		log, writer := io.Pipe()
		go func() {
			writer.CloseWithError(workload.ConfigMaps{Objects: 1000, WritesEach: 1000, Payload: 100}.Write(writer))
		}()
		var said bytes.Buffer
		ingest := exec.Command("fieldtrail", "ingest", "--db", db, "-")
		ingest.Dir, ingest.Stdin, ingest.Stderr = dir, log, &said
		if err := ingest.Run(); err != nil {
			b.Fatal(err, &said)
		}
	}
	s := startSite(b, dir, "ui", "--db", db, "--listen=127.0.0.1:0")
	const object = "object?type=cm&namespace=load&name=cm-500"
	middle := workload.Start.Add(500_000 * workload.Interval).Format(time.RFC3339)
	write := s.linkTo("write", object)
	for _, page := range []struct{ name, address string }{
		{"first", ""}, {"namespace", "?namespace=load"}, {"actor", "?actor=oncall"},
		{"search", "search?q=cm-50"}, {"search-id", fmt.Sprintf("search?q=%.8s", strings.TrimPrefix(write, "write?id="))},
		{"object", object}, {"yaml", object + "&at=" + middle}, {"diff", object + "&base=" + middle},
		{"write", write}, {"finding", s.linkTo("finding", object)}, {"sql", "sql?q=FROM+writes"}, {"deploys", "deploys"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				site{b, s.url, s.token, s.client}.get(http.StatusOK, page.address)
			}
		})
	}
}
