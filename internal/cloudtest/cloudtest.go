// Package cloudtest stands in for the log services on loopback. Each stand-in is
// written from its provider's documentation, and enforces the limits given there.
package cloudtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Entry is an audit event, and the time under which a service files it.
type Entry struct {
	At    time.Time
	Event string
	// Server numbers the API server that logged it. Each has a stream of its own.
	Server int
	// Arrived is when it reached the service. Add takes a zero time for now.
	Arrived time.Time
}

// Provider is one of the services.
type Provider struct {
	Name string
	// A caller may make so many calls in so long.
	calls int
	per   time.Duration
	// setUp points the provider's client at the stand-in, and returns the source.
	setUp  func(*Service) string
	refuse func(http.ResponseWriter, refusal)
	answer func(s *Service, w http.ResponseWriter, r *http.Request, body []byte)
}

// Providers lists them all.
var Providers = []Provider{EKS, GKE, AKS, Loki}

type refusal int

const (
	throttled refusal = iota
	expired
	denied
)

// Service is a running stand-in that holds one cluster's log.
type Service struct {
	// Source is what to fetch.
	Source string
	// PageSize, if set, is a limit on the entries in an answer that is lower than the documented one.
	PageSize int
	// Retention, if set, is the time before which Loki refuses to look.
	Retention time.Time
	// InfrequentAccess makes the log group of that class.
	InfrequentAccess bool

	t        testing.TB
	provider Provider
	url, dir string

	mutex   sync.Mutex
	entries []Entry
	calls   []time.Time
	asked   []time.Time
	served  int
	scanned time.Duration
	// results are those of the last query to Logs Insights.
	results []object
	before  func(call int, w http.ResponseWriter) (answered bool)
	// Credentials and page tokens of an earlier generation have expired.
	credentials, pageTokens int
	throttle                int
	deny                    bool
}

// Start serves a log. It gives the test, and the processes that it starts, fake
// credentials for the stand-in, and no way to any others.
func Start(t testing.TB, provider Provider, log []Entry) *Service {
	s := &Service{t: t, provider: provider, dir: t.TempDir()}
	for _, e := range log {
		e.Arrived = e.At
		s.entries = append(s.entries, e)
	}
	s.Add()
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL

	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); providerVariable.MatchString(name) {
			t.Setenv(name, "") // so that it is put back
			_ = os.Unsetenv(name)
		}
	}
	for _, p := range Providers {
		if source := p.setUp(s); p.Name == provider.Name {
			s.Source = source
		}
	}
	s.ExpireCredentials()
	return s
}

var providerVariable = regexp.MustCompile(`^(AWS|AZURE|GOOGLE|GCE|LOKI)_`)

// Add files more entries, whatever their times.
func (s *Service) Add(entries ...Entry) {
	s.change(func() {
		for _, e := range entries {
			e.Arrived = cmp.Or(e.Arrived, time.Now())
			s.entries = append(s.entries, e)
		}
		slices.SortStableFunc(s.entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	})
}

// Before has each call, counted from 1, go to a function first, which may answer it.
func (s *Service) Before(intercept func(call int, w http.ResponseWriter) (answered bool)) {
	s.change(func() { s.before = intercept })
}

// Throttle turns the next calls away, as when others use up the quota.
func (s *Service) Throttle(calls int) { s.change(func() { s.throttle = calls }) }

// Deny takes the permission to read away, or gives it back.
func (s *Service) Deny(deny bool) { s.change(func() { s.deny = deny }) }

// ExpirePageTokens voids those that were handed out.
func (s *Service) ExpirePageTokens() { s.change(func() { s.pageTokens++ }) }

// ExpireCredentials voids those that were handed out. The credential chains then find new ones.
func (s *Service) ExpireCredentials() {
	s.change(func() {
		s.credentials++
		s.write("token", s.credential())
	})
}

// Asked returns the start of each period that was asked for, and how many entries were given, since the last call of Asked.
func (s *Service) Asked() (starts []time.Time, served int) {
	s.change(func() { starts, served, s.asked, s.served = s.asked, s.served, nil, 0 })
	return starts, served
}

// Scanned is the length of all periods that were asked for since the last call of Scanned.
func (s *Service) Scanned() (length time.Duration) {
	s.change(func() { length, s.scanned = s.scanned, 0 })
	return length
}

func (s *Service) change(apply func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	apply()
}

func (s *Service) credential() string { return fmt.Sprintf("fake-%d-token", s.credentials) }

func (s *Service) write(name, content string) (path string) {
	path = filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		s.t.Error(err)
	}
	return path
}

// printToken is a shell script that prints the present credential in a format.
func (s *Service) printToken(format string) string {
	return fmt.Sprintf("#!/bin/sh\nprintf '%s' \"$(cat '%s')\"\n", format, filepath.Join(s.dir, "token"))
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == googleTokenPath {
		s.change(func() { reply(w, http.StatusOK, object{"access_token": s.credential(), "expires_in": 3600}) })
		return
	}
	body, _ := io.ReadAll(r.Body) // what is cut off does not parse
	s.mutex.Lock()
	s.calls = append(s.calls, time.Now())
	call, before := len(s.calls), s.before
	s.mutex.Unlock()
	if before != nil && before(call, w) {
		return
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch p := s.provider; {
	case !strings.Contains(r.Header.Get("Authorization"), s.credential()):
		p.refuse(w, expired)
	case s.deny:
		p.refuse(w, denied)
	case s.throttle > 0, p.calls > 0 && call > p.calls && time.Since(s.calls[call-1-p.calls]) < p.per:
		s.throttle = max(s.throttle-1, 0)
		p.refuse(w, throttled)
	default:
		p.answer(s, w, r, body)
	}
}

// find returns the entries from since until, and not at, until.
func (s *Service) find(since, until time.Time, matches func(Entry) bool) (found []Entry) {
	s.asked = append(s.asked, since.UTC())
	s.scanned += until.Sub(since)
	for _, e := range s.entries {
		if !e.At.Before(since) && e.At.Before(until) && matches(e) {
			found = append(found, e)
		}
	}
	return found
}

// fit returns as many of the first entries as an answer has room for.
func (s *Service) fit(entries []Entry, most, bytes int) []Entry {
	if s.PageSize > 0 {
		most = min(most, s.PageSize)
	}
	n := 0
	for ; n < min(len(entries), most) && len(entries[n].Event) <= bytes; n++ {
		bytes -= len(entries[n].Event)
	}
	s.served += n
	return entries[:n]
}

// page returns what a token names, unless it has expired or is of another query. The first page is empty, and so is every third.
func (s *Service) page(found []Entry, query, token string, most, bytes int) (entries []Entry, next string, valid bool) {
	var number, offset int
	scope := fmt.Sprintf("%d/%x/", s.pageTokens, query)
	if token != "" {
		if _, err := fmt.Sscanf(token, scope+"%d/%d", &number, &offset); err != nil {
			return nil, "", false
		}
	}
	if number%3 != 0 {
		entries = s.fit(found[offset:], most, bytes)
	}
	if offset += len(entries); offset < len(found) {
		next = fmt.Sprintf("%s%d/%d", scope, number+1, offset)
	}
	return entries, next, true
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	_ = encoder.Encode(body) // the caller may have been killed
}

// capture returns what the group of a pattern matches, or "".
func capture(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// parseTime takes RFC 3339 or Unix nanoseconds. Anything else is the zero time, before which nothing is found.
func parseTime(text string) time.Time {
	if nanoseconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(0, nanoseconds)
	}
	at, _ := time.Parse(time.RFC3339Nano, text)
	return at
}
