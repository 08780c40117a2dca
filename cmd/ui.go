package cmd

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/explorer"
	"github.com/fieldtrail/fieldtrail/server"
)

func (a *app) uiCommand() *cobra.Command {
	var (
		site      server.SiteOptions
		rulesFile string
	)
	command := &cobra.Command{
		Use:   "ui",
		Short: "Explore findings, objects, writes and deploys in a browser",
		Long: `Serve a read-only explorer of the database, or of a running serve. Every view is a link.

On loopback, the address that it prints holds a token that keeps other users out. Any other address
needs the read token, which the browser asks for as a password, or a proxy that checks who the user is.`,
		Example: `  fieldtrail ui
  fieldtrail ui --server https://fieldtrail.example.com:9880
  fieldtrail ui --listen :9881 --tls-cert tls.crt --tls-key tls.key --read-token-file read
  fieldtrail ui --trust-proxy 127.0.0.1 --url https://fieldtrail.example.com`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := site.Validate(); err != nil {
				return usagef("%w", err)
			}
			return a.explore(command.Context(), site, rulesFile)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&site.Address, "listen", "127.0.0.1:9881", "`address` to listen on")
	flags.StringVar(&site.TLSCert, "tls-cert", "", "`file` of the server's certificate")
	flags.StringVar(&site.TLSKey, "tls-key", "", "`file` of its key")
	flags.StringVar(&site.ReadToken, "read-token-file", "", "`file` of the token that readers must give")
	proxyFlags(command, &site)
	a.rulesFlag(command, &rulesFile)
	return command
}

func proxyFlags(command *cobra.Command, site *server.SiteOptions) {
	flags := command.Flags()
	flags.StringVar(&site.URL, site.FlagPrefix+"url", "", "`URL` at which people open the explorer, if not the address listened on")
	flags.StringSliceVar(&site.Proxies, site.FlagPrefix+"trust-proxy", nil,
		"`addresses` or networks of a proxy that checks who the user is; it needs no token")
}

func (a *app) explore(ctx context.Context, options server.SiteOptions, rulesFile string) error {
	// A database that is missing, or a server that refuses, is reported here and not first in the browser.
	err := a.ask(ctx, func(source query.Source) error {
		_, err := a.resolveAcross(ctx, source, &selection{}, nil)
		return err
	})
	if err != nil {
		return err
	}
	site, pages, err := a.listenForBrowsers(options, rulesFile)
	if err != nil {
		return err
	}
	defer site.Close()
	fmt.Fprintf(a.stdout, "The explorer is at %s\n", site.Invitation())
	a.notef("Ctrl-C stops it.")
	return site.Serve(ctx, (&sharedSource{app: a}).lend, pages, defaultQueryTimeout, a.logger(logText))
}

// listenForBrowsers binds the explorer's address. Each page reads the rules anew, so
// that an acknowledgement shows at once and a rule expires on time.
func (a *app) listenForBrowsers(options server.SiteOptions, rulesFile string) (*server.Site, server.Pages, error) {
	if _, err := a.loadRules(rulesFile); err != nil {
		return nil, nil, err
	}
	site, err := server.ListenSite(options)
	return site, func(source, sandboxed query.Source) http.Handler {
		return explorer.Handler{
			Source: source, Console: sandboxed, Cluster: a.cluster, Now: a.now,
			Teams: func() ([]query.Team, error) { return loadTeams(rulesFile) },
			Rules: func() ([]query.Rule, error) { return a.quietly().loadRules(rulesFile) },
		}
	}, err
}

// quietly is the app without the remarks that were made once at the start.
func (a *app) quietly() *app {
	quiet := *a
	quiet.stderr = io.Discard
	return &quiet
}

// sharedSource keeps the database open only while a page is being made, so that
// an ingest or a serve can take it at any other time.
type sharedSource struct {
	app *app

	mutex  sync.Mutex
	users  int
	source query.Source
	close  func() error
}

func (s *sharedSource) lend(ctx context.Context) (_ query.Source, giveBack func(), err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.users == 0 {
		if s.source, s.close, err = s.app.openSource(ctx, sourceOptions{}); err != nil {
			return nil, nil, err
		}
	}
	s.users++
	return s.source, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.users--; s.users == 0 {
			_ = s.close() // nothing was written
		}
	}, nil
}
