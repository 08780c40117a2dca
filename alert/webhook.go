package alert

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/time/rate"
)

const (
	attempts       = 5
	attemptTimeout = 10 * time.Second
	// longestWait bounds Retry-After, so that a scheduled job fails instead of hanging.
	longestWait = 2 * time.Minute
)

// Webhook is a receiver of messages. Its URL is its credential, so no part of it ever appears in an error.
type Webhook struct {
	url    *url.URL
	client *retryablehttp.Client
	// slackPace keeps to Slack's one message a second for a channel.
	slackPace *rate.Limiter
}

// NewWebhook checks address without contacting it.
func NewWebhook(address string) (*Webhook, error) {
	parsed, err := url.Parse(strings.TrimSpace(address)) // a mounted Secret often ends in a newline
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errInvalidURL
	}
	client := retryablehttp.NewClient()
	client.RetryMax, client.CheckRetry, client.HTTPClient.Timeout = attempts-1, mayPass, attemptTimeout
	// The library's own log and errors quote the URL.
	client.Logger, client.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	// Following a redirect turns the POST into a GET, whose 200 would pass for delivery.
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Webhook{url: parsed, client: client, slackPace: rate.NewLimiter(rate.Every(time.Second), 1)}, nil
}

var errInvalidURL = errors.New("the notification URL is not valid; it must look like https://host/path")

// IsSlack reports whether the receiver is one of Slack's incoming webhooks.
func (w *Webhook) IsSlack() bool {
	host := strings.ToLower(w.url.Hostname())
	return host == "hooks.slack.com" || host == "hooks.slack-gov.com"
}

// Post delivers a JSON body, trying again after failures that may pass.
func (w *Webhook) Post(ctx context.Context, body []byte) error {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), body)
	if err != nil {
		return errInvalidURL
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"fieldtrail"}}
	response, err := w.client.Do(request)
	if err != nil {
		return fmt.Errorf("the notification was not delivered: %w; check the URL and the network", cmp.Or(ctx.Err(), transportFailure(err)))
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	cause := strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64))
	code := strings.TrimSpace(string(answer))
	if errorCode.MatchString(code) && !strings.Contains(w.url.String(), code) {
		cause += " (" + code + ")"
	}
	if wait := askedWait(response); wait > longestWait {
		cause += fmt.Sprintf(" and asked for a wait of %s", wait.Round(time.Second))
		return fmt.Errorf("the notification was not delivered: %s; run again later", cause)
	}
	if again, _ := mayPass(ctx, response, nil); again {
		return fmt.Errorf("the notification was not delivered in %d attempts: %s; check the URL and the network", attempts, cause)
	}
	return fmt.Errorf("the notification was not delivered: %s; check the URL and --notify-format", cause)
}

// errorCode matches answers such as Slack's "no_service". Longer ones may quote the URL.
var errorCode = regexp.MustCompile(`^[a-z_]{3,40}$`)

func mayPass(ctx context.Context, response *http.Response, err error) (bool, error) {
	again, err := retryablehttp.DefaultRetryPolicy(ctx, response, err)
	timedOut := response != nil && response.StatusCode == http.StatusRequestTimeout
	return (again || timedOut) && askedWait(response) <= longestWait, err
}

// askedWait is the response's Retry-After, or 0.
func askedWait(response *http.Response) time.Duration {
	return retryablehttp.DefaultBackoff(0, 0, 0, response)
}

// transportFailure puts err in our own words, because net/http's quote the URL.
func transportFailure(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the receiver's certificate is not trusted")
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the receiver's host name did not resolve")
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return errors.New("the receiver did not answer in time")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New("the connection failed")
}
