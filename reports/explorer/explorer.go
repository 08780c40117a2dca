// Package explorer serves a database to browsers: what is open, and a page for each object, write,
// deploy and finding. Pages are made on the server, and the address of each is its whole view.
//
// It serves the fieldtrail command. The library is the packages ingest and analyze.
package explorer

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/chart"
	"github.com/fieldtrail/fieldtrail/reports/internal/document"
)

// Handler answers GET and HEAD, and lets everyone in: whoever serves it must check who asks.
type Handler struct {
	// Source answers the pages' questions, and Console the SQL that users type.
	Source, Console query.Source
	// Cluster, unless empty, is the one that pages are about if their address names none.
	Cluster string
	// Rules and Teams give those of the user's rules file as it stands.
	Rules func() ([]query.Rule, error)
	Teams func() ([]query.Team, error)
	Now   func() time.Time
}

//go:embed page
var assets embed.FS

// policy lets a page load its own style and script, and ask its own server. Nothing inline runs or applies.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// ServeHTTP implements http.Handler.
func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*visit, context.Context) error{
		"/{$}": (*visit).home, "/search": (*visit).search, "/object": (*visit).object, "/write": (*visit).write,
		"/finding": (*visit).finding, "/deploy": (*visit).deploy, "/deploys": (*visit).deploys,
		"/sql": (*visit).console, "/postmortem": (*visit).postmortem,
	} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			v := &visit{Handler: h, w: w}
			err := v.read(r.Context(), r.URL.RawQuery)
			if err == nil {
				err = answer(v, r.Context())
			}
			if err != nil {
				v.fail(r.Context(), err)
			}
		})
	}
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		(&visit{Handler: h, w: w}).fail(r.Context(), notFound("the explorer has no such page"))
	})
	mux.Handle("GET /explorer.css", file("text/css", document.BaseStyle()+chart.Style+document.Inline(assets, "explorer.css")))
	mux.Handle("GET /explorer.js", file("text/javascript", chart.Script+document.Inline(assets, "explorer.js")))
	mux.Handle("GET /icon.svg", file("image/svg+xml", document.Inline(assets, "icon.svg")))
	mux.ServeHTTP(w, r)
}

func file(contentType, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType+"; charset=utf-8")
		_, _ = io.WriteString(w, content) // the browser has left
	}
}

// frame is what the layout takes from every page.
type frame struct {
	Title string
	// Search is what stands in the search box.
	Search string
	// Warning says what the evidence lacks.
	Warning prose.Phrase

	colours document.Palette
	status  int
}

func (f frame) framed() frame { return f }

// show answers with a page, which is made whole before any of it is sent.
func show[Page interface{ framed() frame }](v *visit, file string, page Page) error {
	var html bytes.Buffer
	if err := document.WritePage(&html, assets, page.framed().colours, page, file, "layout.html", "rows.html"); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(max(page.framed().status, http.StatusOK))
	_, _ = html.WriteTo(v.w) // the browser has left
	return nil
}

// refusal is an error that is the address's fault.
type refusal struct {
	error
	status int
}

func notFound(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), http.StatusNotFound}
}

type problemPage struct {
	frame
	Problem string
	// Times are the address's times, to be put right in a form that carries Hidden on. They are nil if no time is at fault.
	Times  []timeField
	Hidden url.Values
}

type timeField struct{ Name, Text string }

// badTime is a refusal of a time that cannot be read.
type badTime struct{ error }

// reason is an error for the reader. If the request was stopped, it is why.
func reason(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return context.Cause(ctx).Error()
	}
	return err.Error()
}

func (v *visit) fail(ctx context.Context, err error) {
	status := http.StatusInternalServerError
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	page := problemPage{Problem: reason(ctx, err)}
	if errors.As(err, new(badTime)) {
		status, page.Hidden = http.StatusBadRequest, v.hidden(timeParams...)
		for _, name := range timeParams {
			if v.params.Has(name) {
				page.Times = append(page.Times, timeField{name, v.param(name)})
			}
		}
	}
	page.frame = frame{Title: http.StatusText(status), status: status}
	if err := show(v, "problem.html", page); err != nil {
		http.Error(v.w, page.Problem, status)
	}
}
