package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

// ClientOptions say where a server is and how to be let in. CA, Cert and Key name files.
type ClientOptions struct {
	URL, Token    string
	CA, Cert, Key string
}

// Client is the query.Source of a running server.
type Client struct {
	url   *url.URL
	token string
	http  *http.Client
}

// NewClient checks the options without contacting the server.
func NewClient(options ClientOptions) (*Client, error) {
	address, err := url.Parse(options.URL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("--server must be the URL of a fieldtrail serve, such as https://fieldtrail.example.com:9880")
	case address.Scheme == "http" && !isLoopback(address.Hostname()):
		return nil, fmt.Errorf("only a server on loopback speaks plain HTTP; use https://%s", address.Host)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if options.CA != "" {
		if config.RootCAs, err = loadAuthorities(options.CA); err != nil {
			return nil, err
		}
	}
	if options.Cert+options.Key != "" {
		certificate, err := tls.LoadX509KeyPair(options.Cert, options.Key)
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config
	return &Client{url: address, token: strings.TrimSpace(options.Token), http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Select implements query.Source.
func (c *Client) Select(ctx context.Context, statement query.Statement) (*query.Result, error) {
	result, err := call[*query.Result](ctx, c, selectPath, statement)
	return c.spoolIfTooLarge(ctx, statement, result, err)
}

// AdHoc implements query.Source.
func (c *Client) AdHoc(ctx context.Context, sql string) (*query.Result, error) {
	result, err := call[*query.Result](ctx, c, queryPath, query.Statement{SQL: sql})
	return c.spoolIfTooLarge(ctx, query.Statement{SQL: "FROM query($sql::VARCHAR)", Params: query.Params{"sql": sql}}, result, err)
}

// StateAt implements query.Source.
func (c *Client) StateAt(ctx context.Context, object model.Object, at time.Time) (model.ObjectState, error) {
	return call[model.ObjectState](ctx, c, portraitPath, portraitQuestion{object, at})
}

// Try asks for a few trials at a time, since a question is limited in size and in time.
func (c *Client) Try(ctx context.Context, trials []model.Trial) (all []model.Prediction, err error) {
	const mostTrials = 500
	for len(trials) > 0 {
		n, size := 1, len(trials[0].Manifest)
		for ; n < min(len(trials), mostTrials) && size+len(trials[n].Manifest) < maxQuestionSize/2; n++ {
			size += len(trials[n].Manifest)
		}
		predictions, err := call[[]model.Prediction](ctx, c, tryPath, trials[:n])
		if err != nil {
			return nil, err
		}
		all, trials = append(all, predictions...), trials[n:]
	}
	return all, nil
}

// Close drops the connections that are kept for further questions.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

func call[Answer, Question any](ctx context.Context, c *Client, path string, question Question) (answer Answer, err error) {
	body, err := c.post(ctx, path, question)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("cannot read the answer of %s: %w", c.url.Redacted(), err)
	}
	return answer, nil
}

// post sends a question as JSON, and returns the body of the answer.
func (c *Client) post(ctx context.Context, path string, question any) (io.ReadCloser, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w; FIELDTRAIL_SERVER_CA names the authority to trust", err)
	} else if err != nil {
		return nil, fmt.Errorf("%w; check that fieldtrail serve is running there", err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	return response.Body, nil
}

func (c *Client) refusal(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 8<<10)) // The status says enough without it.
	reason, server := strings.TrimSpace(string(text)), c.url.Redacted()
	switch response.StatusCode {
	case http.StatusUnprocessableEntity:
		return errors.New(reason)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s refused: %s; set FIELDTRAIL_TOKEN to its read token, "+
			"or on its own machine name its --db instead of --server", server, reason)
	case http.StatusNotFound:
		return fmt.Errorf("%s is not a fieldtrail server; give --server its address without a path", server)
	default:
		return fmt.Errorf("%s answered %s: %.200s", server, response.Status, reason)
	}
}
