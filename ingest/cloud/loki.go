package cloud

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// lokiWrites also finds an event that a shipper has put into a string.
	lokiWrites = " |~ `verb\\W+(create|update|patch|delete)`"
	lokiRoute  = "/loki/api/v1/query_range"
)

var (
	// lokiLimit finds the server's own limit in its refusal of a higher one.
	lokiLimit = regexp.MustCompile(`max entries limit.*\(\d+ > (\d+)\)`)
	// lokiTooMuch matches the refusals of a query that is too long, reads too much or gives too much.
	lokiTooMuch = regexp.MustCompile(`time range exceeds|too many bytes|too large|larger than (the )?max|deadline exceeded`)
	// lokiTooOld matches the refusals of a period that lies wholly before max_query_lookback.
	lokiTooOld = regexp.MustCompile(`max_query_lookback|no longer available|through < from`)
	// lokiSelector matches a query up to the brace that ends its selector.
	lokiSelector = regexp.MustCompile(`^(?:[^}"\x60]|"(?:\\.|[^"\\])*"|\x60[^\x60]*\x60)*`)
)

// loki reads query_range.
type loki struct{ url, query, tenant string }

func openLoki(a address) (service, error) {
	l := loki{url: "https://", query: strings.TrimSpace(a.parameters["query"]), tenant: a.parameters["tenant"]}
	if a.scheme == "loki+http" {
		l.url = "http://"
	}
	l.url += strings.TrimSuffix(a.path, lokiRoute) + lokiRoute
	u, err := url.Parse(l.url)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("want a host after the slashes, such as loki://logs.example.com or loki+http://loki:3100")
	}
	if !strings.HasPrefix(l.query, "{") || !strings.Contains(l.query, `"`) && !strings.Contains(l.query, "`") {
		return nil, fmt.Errorf(`select the audit log's streams, in quotes for the shell: '%s?query={job="audit"}'`, a.place())
	}
	return l, nil
}

// Alloy tries a batch again for up to eight and a half minutes.
func (loki) delivery() delivery { return delivery{overlap: 10 * time.Minute, settling: time.Hour} }

func (loki) clusterID() string { return "" }

func (loki) whyEmpty() string {
	return "check the tenant, and that the query's streams hold audit events as JSON"
}

// connect takes credentials from the variables that logcli reads.
func (l loki) connect(_ context.Context, note func(string)) (connection, error) {
	client, token := newRESTClient(nil, note), os.Getenv("LOKI_BEARER_TOKEN")
	if path := os.Getenv("LOKI_BEARER_TOKEN_FILE"); path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("LOKI_BEARER_TOKEN_FILE: %w", err)
		}
		token = string(text)
	}
	if token != "" {
		client.header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	} else if user := os.Getenv("LOKI_USERNAME"); user != "" {
		client.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+os.Getenv("LOKI_PASSWORD"))))
	}
	if l.tenant != "" {
		client.header.Set("X-Scope-OrgID", l.tenant)
	}
	// With this, a stream's labels are only those that a selector can name.
	client.header.Set("X-Loki-Response-Encoding-Flags", "categorize-labels")

	w := &windows{usualLimit: 1000, highestLimit: 5000}
	return func(only narrowing) reader {
		narrowed := l.ofStream(only.stream)
		w.ask = func(ctx context.Context, p period, limit int) (answer, error) {
			return narrowed.ask(ctx, client, p, limit)
		}
		return withinLimit(w)
	}, nil
}

// ofStream adds a stream's labels to the query's selector.
func (l loki) ofStream(labels string) loki {
	if labels != "" {
		end := len(lokiSelector.FindString(l.query))
		l.query = l.query[:end] + "," + labels + l.query[end:]
	}
	return l
}

// withinLimit reads in windows, and lowers their limits to the one that the server names.
func withinLimit(w *windows) reader {
	return func(ctx context.Context, p period, yield func(page) error) error {
		for {
			err := w.read(ctx, p, func(next page) error {
				p.Since = next.end
				return yield(next)
			})
			allowed := allowedLimit(err)
			if allowed == 0 || allowed >= w.highestLimit {
				return err
			}
			w.usualLimit, w.highestLimit = min(w.usualLimit, allowed), allowed
		}
	}
}

// allowedLimit is the limit that a refusal names, or zero.
func allowedLimit(err error) (limit int) {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		if match := lokiLimit.FindStringSubmatch(refusal.message); match != nil {
			limit, _ = strconv.Atoi(match[1]) // only digits
		}
	}
	return limit
}

func (l loki) ask(ctx context.Context, client *restClient, p period, limit int) (answer, error) {
	parameters := url.Values{
		"query": {l.query + lokiWrites}, "direction": {"forward"}, "limit": {strconv.Itoa(limit)},
		"start": {p.Since.Format(time.RFC3339Nano)}, "end": {p.Until.Format(time.RFC3339Nano)},
	}
	var result struct {
		Warnings []string
		Data     struct {
			ResultType string
			Result     []struct {
				Stream map[string]string
				Values []lokiEntry
			}
		}
	}
	err := client.call(ctx, http.MethodGet, l.url+"?"+parameters.Encode(), nil, &result)
	if err != nil && lokiTooOld.MatchString(err.Error()) {
		client.note("Loki no longer has the start of that period, so the fetch goes on with what it has.")
		return answer{}, nil
	}
	if err != nil {
		return answer{}, l.explain(err)
	}
	if result.Data.ResultType != "streams" {
		return answer{}, errors.New("the answer holds no log streams; check the address and the query")
	}
	var got answer
	for _, stream := range result.Data.Result {
		labels := matchersOf(stream.Stream)
		for _, value := range stream.Values {
			got.entries = append(got.entries, entry{at: value.at, text: value.text, stream: labels})
		}
	}
	for _, warning := range result.Warnings {
		if strings.Contains(warning, "partial") {
			got.partial = warning
		}
	}
	if len(got.entries) >= limit {
		got.partial = fmt.Sprintf("it has %d entries or more", limit)
	}
	return got, nil
}

// matchersOf spells a stream's labels as in a selector, without those that Loki adds itself.
func matchersOf(labels map[string]string) string {
	var matchers []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if !strings.HasPrefix(name, "__") && name != "detected_level" {
			matchers = append(matchers, name+"="+strconv.Quote(labels[name]))
		}
	}
	return strings.Join(matchers, ",")
}

// lokiEntry is written as nanoseconds, the line, and at times labels.
type lokiEntry entry

func (e *lokiEntry) UnmarshalJSON(text []byte) error {
	var cells [2]string
	if err := json.Unmarshal(text, &cells); err != nil {
		return err
	}
	nanoseconds, err := strconv.ParseInt(cells[0], 10, 64)
	*e = lokiEntry{at: time.Unix(0, nanoseconds), text: []byte(cells[1])}
	return err
}

func (loki) explain(err error) error {
	switch refusal, ok := errors.AsType[*statusError](err); {
	case errors.Is(err, http.ErrSchemeMismatch):
		return advise(err, "For a Loki without TLS, write loki+http://")
	case !ok:
	case refusal.status == http.StatusUnauthorized, refusal.status == http.StatusForbidden:
		return staleError{advise(err, "Name the tenant with &tenant=, and set LOKI_USERNAME and LOKI_PASSWORD, or LOKI_BEARER_TOKEN, "+
			"to credentials that may query it (on Grafana Cloud, the scope logs:read)")}
	case refusal.status == http.StatusGatewayTimeout, lokiTooMuch.MatchString(refusal.message):
		return tooMuchError{err}
	}
	return err
}
