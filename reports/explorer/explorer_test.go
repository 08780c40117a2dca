package explorer

import (
	"compress/gzip"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// browser asks a handler for pages.
type browser struct {
	*testing.T
	handler Handler
}

var (
	inlineTag = regexp.MustCompile(`</?(code|span|strong|a)\b[^>]*>`)
	anyTag    = regexp.MustCompile(`<[^>]*>`)
	anchor    = regexp.MustCompile(`<a [^>]*?href="([^"]*)"[^>]*>([^<]*)</a>`)
)

// get follows a redirect, and returns the page's markup.
func (b browser) get(status int, address string) string {
	b.Helper()
	response := httptest.NewRecorder()
	b.handler.ServeHTTP(response, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/"+strings.TrimPrefix(address, "./"), nil))
	if response.Code == http.StatusSeeOther {
		return b.get(status, response.Header().Get("Location"))
	}
	if response.Code != status {
		b.Fatalf("%s answers %d, want %d: %.600s", address, response.Code, status, textOf(response.Body.String()))
	}
	return response.Body.String()
}

func textOf(markup string) string {
	return html.UnescapeString(strings.Join(strings.Fields(anyTag.ReplaceAllString(inlineTag.ReplaceAllString(markup, ""), " ")), " "))
}

// expect checks the text of a page. A part that starts with "!" must not be there.
func (b browser) expect(address string, parts ...string) {
	b.Helper()
	page := textOf(b.get(http.StatusOK, address))
	for _, part := range parts {
		text, unwanted := strings.CutPrefix(part, "!")
		if strings.Contains(page, text) == unwanted {
			b.Errorf("%s fails %q:\n%.2500s", address, part, page)
		}
	}
}

// follow is the address of the first link with some text on a page.
func (b browser) follow(address, text string) string {
	b.Helper()
	for _, link := range anchor.FindAllStringSubmatch(b.get(http.StatusOK, address), -1) {
		if link[2] == text {
			return html.UnescapeString(link[1])
		}
	}
	b.Fatalf("%s has no link %q", address, text)
	return ""
}

// value is the one cell that some SQL gives.
func (b browser) value(sql string) string {
	b.Helper()
	names := must(query.Names(b.Context(), b.handler.Source, query.Statement{SQL: sql}))
	if len(names) == 0 {
		b.Fatalf("the recording has no row for %s", sql)
	}
	return names[0]
}

func handlerOf(t *testing.T, recording string) Handler {
	log := must(os.Open("../../fixtures/recordings/" + recording + "/audit.jsonl.gz"))
	defer log.Close()
	source := databasetest.Source(t, must(gzip.NewReader(log)))
	return Handler{
		Source: source, Console: source, Now: time.Now,
		Rules: func() ([]query.Rule, error) { return nil, nil },
		Teams: func() ([]query.Team, error) { return []query.Team{{Name: "talk", Namespaces: []string{"ch*"}}}, nil },
	}
}

// TestPages reads a whole cluster's life. In chat, a Helm upgrade undoes a hotfix of the indexer's memory, which then goes down.
func TestPages(t *testing.T) {
	t.Parallel()
	handler := handlerOf(t, "life")
	for name, check := range map[string]func(browser){
		"a period includes its damage and the cause": periodIncludesDamage,
		"an object's page opens with its outage":     objectOpensWithOutage,
		"a finding leads to before and to now":       findingLeadsAround,
		"a mutation says who switched it on":         mutationNamesSetUp,
		"search finds what people type":              searchFinds,
		"a mistyped time keeps the form":             mistypedTime,
		"a person's page is whole and their own":     personsPage,
		"a team's page is its own":                   teamsPage,
		"SQL says what it is narrowed to":            sqlPage,
		"deploys can be narrowed, and show harm":     deploysPageShowsHarm,
	} {
		t.Run(name, func(t *testing.T) { check(browser{t, handler}) })
	}
}

const indexerOutage = `FROM effects WHERE namespace = 'chat' AND effect = 'unavailable' AND audit_id IS NOT NULL`

func periodIncludesDamage(b browser) {
	during := url.QueryEscape(b.value(`SELECT strftime(started_at + INTERVAL 100 MILLISECOND, '%H:%M:%S.%g') AS name ` + indexerOutage))
	b.expect("?namespace=chat&since="+during+"&until="+during, "deploy/indexer", "The cause", "undid what", "!None, as far as")
}

func objectOpensWithOutage(b browser) {
	for _, object := range []string{"type=deploy&name=indexer", "type=svc&name=indexer"} {
		b.expect("object?namespace=chat&"+object, "The finding and its fix", "availability", "!Findings 0")
	}
}

func findingLeadsAround(b browser) {
	finding := b.follow("object?namespace=chat&type=deploy&name=indexer", "The finding and its fix")
	id := strings.TrimPrefix(finding, "finding?id=")
	before, after := b.value(`SELECT old_value->>'$' AS name FROM findings WHERE finding_id = '`+id+`'`),
		b.value(`SELECT new_value->>'$' AS name FROM findings WHERE finding_id = '`+id+`'`)
	b.expect(b.follow(finding, "YAML just before"), "memory: "+before)
	b.expect(b.follow(finding, "YAML after it"), "memory: "+after, "!memory: "+before)
	b.expect(b.follow(finding, "Before it against now"), "Field Before After")
	b.expect("finding?id="+id[:8], id)
}

func mutationNamesSetUp(b browser) {
	for webhook, configuration := range map[string]string{"LimitRanger": "created limits/", "rightsize.example.com": "mutatingwebhookconfigurations/"} {
		id := b.value(`SELECT finding_id AS name FROM findings WHERE severity <> 'info' AND webhook = '` + webhook + `' ORDER BY 1`)
		b.expect("finding?id="+id, "How it came about", configuration, "ci:deployer")
	}
}

func searchFinds(b browser) {
	for _, words := range []string{"chat/indexer", "deploy indexer", "deploy/indexer -n chat"} {
		b.expect("search?q="+url.QueryEscape(words), "deploy/indexer -n chat", "!Nothing in the database")
	}
	b.expect("search?q=rightsize.example", "about rightsize.example.com", "mutation")
}

func mistypedTime(b browser) {
	page := b.get(http.StatusBadRequest, "?namespace=chat&since=16.25&until=17:00")
	for _, field := range []string{`name="since" value="16.25"`, `name="until" value="17:00"`, `name="namespace" value="chat"`} {
		if !strings.Contains(page, field) {
			b.Errorf("the form lacks %s", field)
		}
	}
}

func personsPage(b browser) {
	const person = "?actor=oncall@example.com"
	count := func(address string) int {
		return strings.Count(b.get(http.StatusOK, address), `title="Open this write"`)
	}
	if first, more := count(person), count(b.follow(person, "Show more")); first != asideLength || more <= first {
		b.Errorf("the page has %d writes, and then %d", first, more)
	}
	b.expect(b.follow(person, "By hand"), "oncall@example.com (kubectl", "!oncall@example.com (helm) patched")
	b.expect("?by=hand&actor=system:serviceaccount:ci:deployer", "The log has no such write")

	eviction := b.value(`SELECT audit_id AS name FROM writes WHERE subresource = 'eviction' AND outcome = 'changed' ORDER BY ts`)
	b.expect("write?id="+eviction[:8], "evicted", "!patched")
}

func teamsPage(b browser) {
	b.expect("?team=talk&state=all", "of the team talk", " in chat", "! in fraud")
	b.get(http.StatusNotFound, "?team=tlak")
}

func sqlPage(b browser) {
	address := "sql?namespace=chat&q=" + url.QueryEscape("SELECT DISTINCT namespace, NULL AS nothing FROM writes")
	b.expect(address, "holds only the rows of chat", "1 row", "Empty in every row: nothing.")
	b.expect(b.follow(address, "Ask about all"), "!holds only", "fraud")
}

func deploysPageShowsHarm(b browser) {
	b.expect("deploys?namespace=chat", "led to OOMKilled", "Period and namespace", "!fraud")
	b.expect("deploys?until=2020-01-01", "no run of a deploy tool")
}

func TestOnlyEmptyColumnsAreDropped(t *testing.T) {
	page := consolePage{Columns: []string{"a", "b", "c", "d"}}
	for _, row := range [][]model.Value{{`"x"`, model.Absent, model.Absent, `""`}, {model.Absent, model.Absent, `0`, model.Absent}} {
		page.Rows = append(page.Rows, cells(page.Columns, row))
	}
	page.dropEmptyColumns()
	want := [][]choice{{{Text: "x"}, {}}, {{}, {Text: "0"}}}
	if !slices.Equal(page.Columns, []string{"a", "c"}) || !slices.EqualFunc(page.Rows, want, slices.Equal) || page.Empty != "b, d" {
		t.Errorf("got %v and %v, without %s", page.Columns, page.Rows, page.Empty)
	}
}

func TestACutListOffersMore(t *testing.T) {
	rows := make([]int, 50)
	for asked, want := range map[string]struct {
		length int
		more   string
	}{"": {12, "./?aside=48"}, "48": {48, "./?aside=192"}, "192": {50, ""}} {
		kept, more := cut(&visit{params: url.Values{"aside": {asked}}}, rows, "./", "aside", asideLength)
		if len(kept) != want.length || more != want.more {
			t.Errorf("aside=%s keeps %d and offers %q, want %v", asked, len(kept), more, want)
		}
	}
}
