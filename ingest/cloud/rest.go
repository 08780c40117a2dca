package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

const (
	// requestTimeout is longer than the three minutes for which Log Analytics lets a query run.
	requestTimeout = 4 * time.Minute
	// throttledRetries outlast a quota that is counted by the minute.
	throttledRetries = 8
	failedRetries    = 3
	longestWait      = time.Minute
	// largestAnswer is past what any of the services documents.
	largestAnswer = 256 << 20

	throttledNote = "The service is throttling requests; waiting for it."
)

// firstWait doubles with each retry.
var firstWait = time.Second

// restClient calls a service that speaks JSON.
type restClient struct {
	http   *http.Client
	header http.Header
	tokens oauth2.TokenSource // nil if header has the credentials
	note   func(string)
}

func newRESTClient(tokens oauth2.TokenSource, note func(string)) *restClient {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"fieldtrail"}}
	return &restClient{&http.Client{Timeout: requestTimeout}, header, tokens, note}
}

// statusError is an answer other than 200.
type statusError struct {
	status int
	// code is Google's and Azure's word for the cause.
	code, message string
}

func (e *statusError) Error() string {
	code := cmp.Or(e.code, http.StatusText(e.status))
	return strings.TrimSuffix(fmt.Sprintf("the service answered %d %s: %.400s", e.status, code, e.message), ": ")
}

func newStatusError(status int, body []byte) *statusError {
	cause := gjson.GetBytes(body, "error")
	message := cmp.Or(cause.Get("message").Str, cause.Str, string(body))
	// Azure says what is wrong only in the innermost error.
	for inner := cause.Get("innererror"); inner.Exists(); inner = inner.Get("innererror") {
		message = cmp.Or(inner.Get("message").Str, message)
	}
	return &statusError{status, cmp.Or(cause.Get("status").Str, cause.Get("code").Str), strings.Join(strings.Fields(message), " ")}
}

// call sends a body, which may be nil, and decodes the answer into result.
func (c *restClient) call(ctx context.Context, method, address string, body []byte, result any) error {
	request, err := retryablehttp.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return err
	}
	request.Header = c.header.Clone()
	if c.tokens != nil {
		token, err := c.tokens.Token()
		if err != nil {
			return err
		}
		token.SetAuthHeader(request.Request)
	}
	var text []byte
	request.SetResponseHandler(func(response *http.Response) (err error) {
		text, err = io.ReadAll(io.LimitReader(response.Body, largestAnswer))
		return err
	})
	response, err := c.retrying().Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the whole query
	}
	switch {
	case err != nil:
		return fmt.Errorf("no answer from %s: %w", request.URL.Host, err)
	case response.StatusCode != http.StatusOK:
		return newStatusError(response.StatusCode, text)
	case len(text) == largestAnswer:
		return tooMuchError{fmt.Errorf("the answer is larger than %d MiB", largestAnswer>>20)}
	}
	if err := json.Unmarshal(text, result); err != nil {
		return fmt.Errorf("%s does not answer as the service would; check the address, and any proxy on the way: %w", request.URL.Host, err)
	}
	return nil
}

// retrying returns a client for one request. It waits out throttling for longer than
// failures, and leaves a query that timed out to the caller, who can ask for less.
func (c *restClient) retrying() *retryablehttp.Client {
	throttled, failed := 0, 0
	return &retryablehttp.Client{
		HTTPClient: c.http, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		RetryMax: throttledRetries + failedRetries, RetryWaitMin: firstWait, RetryWaitMax: longestWait / 2,
		Backoff: func(least, most time.Duration, attempt int, response *http.Response) time.Duration {
			return min(retryablehttp.DefaultBackoff(least, most, attempt, response), longestWait)
		},
		CheckRetry: func(ctx context.Context, response *http.Response, err error) (bool, error) {
			switch retry, cause := retryablehttp.DefaultRetryPolicy(ctx, response, err); {
			case !retry || err == nil && response.StatusCode == http.StatusGatewayTimeout:
				return false, cause
			case err == nil && response.StatusCode == http.StatusTooManyRequests:
				c.note(throttledNote)
				throttled++
				return throttled <= throttledRetries, nil
			default:
				failed++
				return failed <= failedRetries, nil
			}
		},
	}
}

// advise follows a failure with what to do about it.
func advise(err error, advice string) error { return fmt.Errorf("%w\n%s", err, advice) }

// advisedTokens says how to sign in when there is no token to be had.
type advisedTokens struct {
	oauth2.TokenSource
	advice string
}

func (t advisedTokens) Token() (*oauth2.Token, error) {
	token, err := t.TokenSource.Token()
	if err != nil {
		return nil, advise(err, t.advice)
	}
	return token, nil
}
