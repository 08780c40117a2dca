package alert

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	token   = "secret_token"
	message = `{"text":"hello"}`
)

type answer struct {
	status           int
	retryAfter, body string
}

// webhookAt returns a webhook that records its waits instead of sleeping.
func webhookAt(t *testing.T, server *httptest.Server) (*Webhook, *[]time.Duration) {
	t.Helper()
	t.Cleanup(server.Close)
	webhook, err := NewWebhook(server.URL + "/services/" + token + "\n")
	if err != nil {
		t.Fatal(err)
	}
	var waits []time.Duration
	backoff := webhook.client.Backoff
	webhook.client.Backoff = func(least, most time.Duration, attempt int, response *http.Response) time.Duration {
		waits = append(waits, backoff(least, most, attempt, response))
		return 0
	}
	return webhook, &waits
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	switch {
	case err == nil && want == "":
	case err == nil || want == "" || !strings.Contains(err.Error(), want):
		t.Errorf("got error %v, want %q", err, want)
	case strings.Contains(err.Error(), token) || strings.Contains(err.Error(), "127.0.0.1"):
		t.Errorf("the error shows the URL: %v", err)
	}
}

func TestPost(t *testing.T) {
	const s = time.Second
	for name, test := range map[string]struct {
		answers []answer // the last one repeats
		waits   []time.Duration
		err     string
	}{
		"delivered":         {answers: []answer{{status: 204}}},
		"throttled":         {answers: []answer{{status: 429, retryAfter: "30"}, {status: 200}}, waits: []time.Duration{30 * s}},
		"never arrives":     {answers: []answer{{status: 503}}, waits: []time.Duration{s, 2 * s, 4 * s, 8 * s}, err: "5 attempts: the receiver answered 503"},
		"asked for an hour": {answers: []answer{{status: 429, retryAfter: "3600"}}, err: "a wait of 1h0m0s"},
		"revoked":           {answers: []answer{{status: 404, body: "no_service"}}, err: "404 Not Found (no_service)"},
		"echoes its path":   {answers: []answer{{status: 404, body: "Cannot POST /services/" + token}}, err: "404 Not Found;"},
		"echoes its token":  {answers: []answer{{status: 403, body: token}}, err: "403 Forbidden;"},
		"sent to a login":   {answers: []answer{{status: 302}, {status: 200}}, err: "302 Found"},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			webhook, waits := webhookAt(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); string(body) != message || r.Header.Get("Content-Type") != "application/json" {
					t.Errorf("received %s %q as %q", r.Method, body, r.Header.Get("Content-Type"))
				}
				next := test.answers[min(calls, len(test.answers)-1)]
				calls++
				w.Header().Set("Retry-After", next.retryAfter)
				w.Header().Set("Location", "/login")
				w.WriteHeader(next.status)
				_, _ = io.WriteString(w, next.body)
			})))
			checkError(t, webhook.Post(t.Context(), []byte(message)), test.err)
			if !slices.Equal(*waits, test.waits) {
				t.Errorf("waited %v, want %v", *waits, test.waits)
			}
		})
	}
}

func TestSilentReceiverTimesOut(t *testing.T) {
	release := make(chan struct{})
	webhook, _ := webhookAt(t, httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release })))
	defer close(release)
	webhook.client.HTTPClient.Timeout = 10 * time.Millisecond
	checkError(t, webhook.Post(t.Context(), []byte(message)), "did not answer in time")
}

func TestUntrustedCertificateIsNotRetried(t *testing.T) {
	webhook, waits := webhookAt(t, httptest.NewTLSServer(http.NotFoundHandler()))
	checkError(t, webhook.Post(t.Context(), []byte(message)), "certificate is not trusted")
	if len(*waits) > 0 {
		t.Errorf("waited %v", *waits)
	}
}

func TestInvalidURLIsNotQuoted(t *testing.T) {
	for _, address := range []string{"example.com/" + token, "ftp://example.com/" + token, "https://exa mple/" + token} {
		_, err := NewWebhook(address)
		checkError(t, err, "not valid")
	}
}
