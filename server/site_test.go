package server

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/query"
)

func TestSiteRefusesOptionsThatLeaveItOpen(t *testing.T) {
	const everywhere, here = ":9881", "127.0.0.1:9881"
	for name, c := range map[string]struct {
		endpoint EndpointOptions
		url      string
		proxy    string
		want     string
	}{
		"loopback":                       {endpoint: EndpointOptions{Address: here}},
		"a forwarded port":               {endpoint: EndpointOptions{Address: here}, url: "http://localhost:8080"},
		"a token and TLS":                {endpoint: EndpointOptions{Address: everywhere, ReadToken: "read", TLSCert: "crt", TLSKey: "key"}},
		"a token behind TLS of a proxy":  {endpoint: EndpointOptions{Address: everywhere, ReadToken: "read"}, url: "https://trail.example.com"},
		"a trusted proxy":                {endpoint: EndpointOptions{Address: everywhere}, url: "https://trail.example.com", proxy: "192.0.2.0/24"},
		"nothing":                        {endpoint: EndpointOptions{Address: everywhere}, want: "needs --read-token-file, or --ui-trust-proxy"},
		"TLS alone":                      {endpoint: EndpointOptions{Address: everywhere, TLSCert: "crt", TLSKey: "key"}, want: "needs --read-token-file"},
		"only the token that sends":      {endpoint: EndpointOptions{Address: everywhere, SendToken: "send", TLSCert: "crt", TLSKey: "key"}, want: "needs --read-token-file"},
		"a public name and nothing else": {endpoint: EndpointOptions{Address: here}, url: "https://trail.example.com", want: "needs --read-token-file"},
		"a token in the clear":           {endpoint: EndpointOptions{Address: everywhere, ReadToken: "read"}, want: "in the clear"},
		"a proxy without a name":         {endpoint: EndpointOptions{Address: here}, proxy: "127.0.0.1", want: "needs --ui-url"},
		"everyone as the proxy":          {endpoint: EndpointOptions{Address: everywhere}, url: "https://trail.example.com", proxy: "0.0.0.0/0", want: "not the proxy's address"},
		"a name as the proxy":            {endpoint: EndpointOptions{Address: everywhere}, url: "https://trail.example.com", proxy: "ingress", want: "not the proxy's address"},
		"a URL without a scheme":         {endpoint: EndpointOptions{Address: here}, url: "trail.example.com", want: "is not a URL"},
		"a port alone":                   {endpoint: EndpointOptions{Address: "9881"}, want: "--ui-listen 9881 is not HOST:PORT"},
	} {
		err := SiteOptions{EndpointOptions: c.endpoint, URL: c.url, Proxies: strings.Fields(c.proxy), FlagPrefix: "ui-"}.Validate()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// startSite serves a page that says "page" on loopback, and returns its address.
func startSite(t *testing.T, options SiteOptions) string {
	t.Helper()
	options.Address = "127.0.0.1:0"
	site, err := ListenSite(options)
	if err != nil {
		t.Fatal(err)
	}
	lend := func(context.Context) (query.Source, func(), error) { return nil, func() {}, nil }
	pages := func(_, _ query.Source) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "page") })
	}
	stopped := make(chan error)
	go func() { stopped <- site.Serve(t.Context(), lend, pages, time.Minute, slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	if site.pass != "" {
		return site.Invitation()
	}
	return site.Endpoint.URL()
}

func TestSiteLetsInOnlyWhomItShould(t *testing.T) {
	const token, public = "0123456789abcdef", "https://trail.example.com/fieldtrail/"
	tokenFile := filepath.Join(t.TempDir(), "read")
	if err := os.WriteFile(tokenFile, []byte(token+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	withToken := EndpointOptions{ReadToken: tokenFile}
	var (
		open         = startSite(t, SiteOptions{})
		locked       = startSite(t, SiteOptions{EndpointOptions: withToken})
		named        = startSite(t, SiteOptions{EndpointOptions: withToken, URL: public})
		proxied      = startSite(t, SiteOptions{URL: public, Proxies: []string{"127.0.0.1"}})
		otherProxy   = startSite(t, SiteOptions{URL: public, Proxies: []string{"192.0.2.0/24"}})
		proxyOrToken = startSite(t, SiteOptions{EndpointOptions: withToken, URL: public, Proxies: []string{"192.0.2.0/24"}})
	)
	type header = map[string]string
	for name, c := range map[string]struct {
		site, host, password string
		header               header
		want                 int
	}{
		"loopback":                         {site: open, want: 200},
		"localhost on a forwarded port":    {site: open, host: "localhost:8080", want: 200},
		"another name":                     {site: open, host: "rebound.example.net", want: 403},
		"a name that starts as loopback's": {site: open, host: "127.0.0.1.example.net", want: 403},
		"a link from another site":         {site: open, header: header{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, want: 200},
		"an image on another site":         {site: open, header: header{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, want: 403},
		"a script on another port":         {site: open, header: header{"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"}, want: 403},

		"the port alone":                     {site: strings.Split(open, "?")[0], want: 403},
		"a wrong token in the address":       {site: open + "0", want: 403},
		"an empty token where none was made": {site: locked + "/?", want: 401},

		"no token":                  {site: locked, want: 401},
		"a wrong token":             {site: locked, password: token + "0", want: 401},
		"the token as the password": {site: locked, host: "any.example.com", password: token, want: 200},
		"the token as a bearer's":   {site: locked, header: header{"Authorization": "Bearer " + token}, want: 200},
		"the token, rightly named":  {site: named, host: "Trail.example.com:443", password: token, want: 200},
		"the token, wrongly named":  {site: named, host: "any.example.com", password: token, want: 403},

		"the proxy":                  {site: proxied, host: "trail.example.com", want: 200},
		"the proxy, wrongly named":   {site: proxied, host: "rebound.example.net", want: 403},
		"past the proxy":             {site: otherProxy, host: "trail.example.com", want: 403},
		"claiming to be the proxy":   {site: otherProxy, header: header{"X-Forwarded-For": "192.0.2.1"}, want: 403},
		"past the proxy, with token": {site: proxyOrToken, password: token, want: 200},
		"past the proxy, without":    {site: proxyOrToken, want: 401},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, c.site, nil)
		request.Host = c.host
		for key, value := range c.header {
			request.Header.Set(key, value)
		}
		if c.password != "" {
			request.SetBasicAuth("anyone", c.password)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		asks := strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Basic ")
		if response.StatusCode != c.want || (string(body) == "page") != (c.want == 200) || asks != (c.want == 401) {
			t.Errorf("%s: got %s: %s, want %d", name, response.Status, body, c.want)
		}
	}
}

func TestASitesAddressEndsInOneSlash(t *testing.T) {
	for _, given := range []string{"https://example.com/trail", "https://example.com/trail/"} {
		site, err := SiteOptions{EndpointOptions: EndpointOptions{Address: "127.0.0.1:0"}, URL: given, Proxies: []string{"127.0.0.1"}}.parse()
		if err != nil {
			t.Fatal(err)
		}
		if site.URL() != "https://example.com/trail/" {
			t.Errorf("%s becomes %s", given, site.URL())
		}
	}
}
