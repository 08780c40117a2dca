package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/query"
)

// SiteOptions say where browsers reach the explorer, and whom to let in. Nothing is sent to a site.
type SiteOptions struct {
	EndpointOptions
	// URL is the address that people open, if it is not the one listened on.
	URL string
	// Proxies are the addresses or networks whose requests need no credential, because they have checked the user.
	Proxies []string
	// FlagPrefix comes before listen, url and trust-proxy in the command's flags.
	FlagPrefix string
}

// Site is a bound address for browsers.
type Site struct {
	*Endpoint
	public  *url.URL
	proxies []netip.Prefix
	// pass is the token of a site that was given no credential to ask for. It lasts as long as the site.
	pass string
}

// Beside gives a site the readers of a server's endpoint, and its certificate unless the site is on loopback.
func (o SiteOptions) Beside(endpoint EndpointOptions) SiteOptions {
	endpoint.Address = o.Address
	host, _, _ := net.SplitHostPort(o.Address)
	if isLoopback(host) && endpoint.ReadClientCA == "" {
		endpoint.TLSCert, endpoint.TLSKey = "", ""
	}
	o.EndpointOptions = endpoint
	return o
}

// Validate checks that the options go together. It touches neither files nor the network.
func (o SiteOptions) Validate() error {
	_, err := o.parse()
	return err
}

// ParsePublicURL reads the address at which people open the explorer, as a flag gave it. It may be empty.
func ParsePublicURL(flag, address string) (*url.URL, error) {
	public, err := url.Parse(address)
	isWhole := err == nil && public.Host != "" && (public.Scheme == "http" || public.Scheme == "https")
	if address != "" && !isWhole {
		return nil, fmt.Errorf("%s %s is not a URL such as https://fieldtrail.example.com", flag, address)
	}
	return public, nil
}

func (o SiteOptions) parse() (*Site, error) {
	flag := func(name string) string { return "--" + o.FlagPrefix + name }
	site := &Site{}
	var err error
	if site.public, err = ParsePublicURL(flag("url"), o.URL); err != nil {
		return nil, err
	}
	for _, proxy := range o.Proxies {
		network, err := netip.ParsePrefix(proxy)
		if address, alone := netip.ParseAddr(proxy); alone == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil || network.Bits() == 0 {
			return nil, fmt.Errorf("%s %s is not the proxy's address or network, such as 127.0.0.1 or 10.8.0.0/24", flag("trust-proxy"),
				proxy)
		}
		site.proxies = append(site.proxies, network)
	}
	host, _, err := net.SplitHostPort(o.Address)
	credential, proxied := o.ReadToken+o.ReadClientCA != "", len(o.Proxies) > 0
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s %s is not HOST:PORT, such as 127.0.0.1:9881", flag("listen"), o.Address)
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return nil, errors.New("--tls-cert and --tls-key go together")
	case proxied && o.URL == "":
		return nil, fmt.Errorf("%s needs %s, the address that people open, so that no other name is answered", flag("trust-proxy"),
			flag("url"))
	case proxied:
	case !credential && (!isLoopback(host) || o.URL != "" && !isLoopback(site.public.Hostname())):
		return nil, fmt.Errorf("other machines could reach the explorer, so it needs --read-token-file, "+
			"or %s for a proxy that checks who the user is", flag("trust-proxy"))
	case !isLoopback(host) && o.TLSCert == "" && site.public.Scheme != "https":
		return nil, fmt.Errorf("the token would cross the network in the clear; add --tls-cert and --tls-key, "+
			"or give the https address of a proxy as %s", flag("url"))
	}
	return site, nil
}

// ListenSite binds the address, unless the options would leave it open to the network.
func ListenSite(options SiteOptions) (*Site, error) {
	site, err := options.parse()
	if err != nil {
		return nil, err
	}
	read, err := loadCredential(options.ReadToken, options.ReadClientCA)
	if err != nil {
		return nil, err
	}
	send, err := loadCredential("", options.SendClientCA)
	if err != nil {
		return nil, err
	}
	if read.none() && len(site.proxies) == 0 {
		site.pass = rand.Text()
	}
	listener, err := options.bind("--" + options.FlagPrefix + "listen")
	if err != nil {
		return nil, err
	}
	site.Endpoint = &Endpoint{options: options.EndpointOptions, listener: listener, access: access{send: send, read: read}}
	return site, nil
}

// URL is the address that people open. It ends in a slash, without which the pages' links would leave a proxy's path.
func (s *Site) URL() string {
	if s.public.Host != "" {
		return strings.TrimSuffix(s.public.String(), "/") + "/"
	}
	return s.Endpoint.URL() + "/"
}

// Invitation is the address to print for whoever started the site. It may hold a token, so no message links to it.
func (s *Site) Invitation() string {
	if s.pass == "" {
		return s.URL()
	}
	return s.URL() + "?" + s.pass // without a name and "=", which a log would put in quotes
}

// Pages makes the explorer's handler. Its own questions go to source, and its users' SQL to sandboxed.
type Pages func(source, sandboxed query.Source) http.Handler

// Lender lends a source for the time of one request.
type Lender func(context.Context) (source query.Source, giveBack func(), err error)

// Serve answers until ctx ends.
func (s *Site) Serve(ctx context.Context, lend Lender, pages Pages, timeout time.Duration, log *slog.Logger) error {
	return serve(ctx, s.listener, s.guard(pages, func(w http.ResponseWriter, r *http.Request) {
		asking, stop := context.WithTimeoutCause(r.Context(), timeout, fmt.Errorf("the query ran for more than %s; narrow it", timeout))
		defer stop()
		defer context.AfterFunc(ctx, stop)()
		source, giveBack, err := lend(asking)
		if err != nil {
			w.Header().Set("Refresh", "5") // an ingest has the file, most likely
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		defer giveBack()
		pages(source, sandbox{source}).ServeHTTP(w, r.WithContext(asking))
	}), timeout, log)
}

// Host is the task that serves a site from the server's database, within the limits on any other question.
func (s *Server) Host(site *Site, pages Pages) Task {
	return func(serving context.Context) error {
		return serve(serving, site.listener, site.guard(pages, s.readSlots.limit(func(w http.ResponseWriter, r *http.Request) {
			ctx, stop := context.WithCancelCause(r.Context())
			defer stop(nil)
			go func() { stop(s.supervise(serving, ctx)) }()
			pages(s.config.Source, sandbox{s.config.Source}).ServeHTTP(w, r.WithContext(ctx))
		})), s.config.QueryTimeout, s.config.Log)
	}
}

// guard lets in those who may read. A stylesheet or a script asks no question, and so does not wait for ask.
func (s *Site) guard(pages Pages, ask http.HandlerFunc) http.HandlerFunc {
	next := func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) != "" {
			pages(nil, nil).ServeHTTP(w, r)
			return
		}
		ask(w, r)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !s.isNamed(r):
			http.Error(w, "the explorer does not answer to this name; open "+s.URL(), http.StatusForbidden)
		case isEmbedded(r):
			http.Error(w, "requests from other sites' pages are refused", http.StatusForbidden)
		case s.isProxied(r), s.access.roles(withBasicAsBearer(r))[reading], s.takePass(w, r):
			next(w, r)
		case s.pass != "":
			http.Error(w, "open the address that fieldtrail printed when it started, which holds a token; links work from then on",
				http.StatusForbidden)
		case s.access.read.token == "":
			http.Error(w, "only a trusted proxy or client certificate is let in; open "+s.URL(), http.StatusForbidden)
		default:
			w.Header().Set("WWW-Authenticate", `Basic realm="fieldtrail: the password is the read token"`)
			http.Error(w, "give the read token as the password, with any user name", http.StatusUnauthorized)
		}
	}
}

// isNamed checks the Host header, by which a page that has rebound its own name to this address gives
// itself away. Where no name is configured and a credential is asked for, that page lacks the credential.
func (s *Site) isNamed(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if s.public.Host == "" {
		return isLoopback(host) || !s.access.read.none()
	}
	return isLoopback(host) || strings.EqualFold(host, s.public.Hostname())
}

// isEmbedded reports whether another site's page sent the request other than by a link that its reader followed.
func isEmbedded(r *http.Request) bool {
	return slices.Contains([]string{"cross-site", "same-site"}, r.Header.Get("Sec-Fetch-Site")) &&
		r.Header.Get("Sec-Fetch-Dest") != "document"
}

// isProxied goes by the connection, never by a header.
func (s *Site) isProxied(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && slices.ContainsFunc(s.proxies, func(network netip.Prefix) bool { return network.Contains(peer.Addr().Unmap()) })
}

// withBasicAsBearer takes the password that a browser asks for as the token.
func withBasicAsBearer(r *http.Request) *http.Request {
	if _, password, ok := r.BasicAuth(); ok {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+password)
	}
	return r
}
