package server

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/query"
)

// The routes whose answers can be of any length.
const (
	rowsPath   = "/v1/rows"
	backupPath = "/v1/backup"
)

// Spool is Select for query.Stream.
func (c *Client) Spool(ctx context.Context, statement query.Statement) (io.ReadCloser, error) {
	return c.post(ctx, rowsPath, statement)
}

// spoolIfTooLarge asks again for a result that the server would not hold in its memory.
func (c *Client) spoolIfTooLarge(ctx context.Context, statement query.Statement, result *query.Result, err error) (*query.Result, error) {
	if err == nil || !strings.Contains(err.Error(), database.TooLarge) {
		return result, err
	}
	whole := &query.Result{}
	return whole, query.EachPage(ctx, c, statement, func(page *query.Result) error {
		whole.Columns, whole.Rows = page.Columns, append(whole.Rows, page.Rows...)
		return nil
	})
}

// Backup fetches what store.Restore makes a database of.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return c.post(ctx, backupPath, struct{}{})
}

// sendRows holds a slot only while the query runs: the reader may be a person with a pager.
func (s *Server) sendRows(serving context.Context) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var rows io.ReadCloser
		s.readSlots.limit(func(w http.ResponseWriter, r *http.Request) {
			rows, _ = ask(serving, s, w, r, func(ctx context.Context, statement query.Statement) (io.ReadCloser, error) {
				if err := (sandbox{s.config.Source}).check(ctx, statement); err != nil {
					return nil, err
				}
				return s.config.Source.Spool(ctx, statement)
			})
		})(w, r)
		if rows != nil {
			defer rows.Close()
			transfer(serving, w, "text/csv", time.Hour, func(w io.Writer) error { _, err := io.Copy(w, rows); return err })
		}
	}
}

func (s *Server) sendBackup(serving context.Context) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		frozen, err := s.config.Freeze(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		defer frozen.Close()
		transfer(serving, w, "application/x-tar", time.Minute, frozen.Archive)
	}
}

// transfer sends an answer for as long as the reader never stalls for longer than its patience.
func transfer(serving context.Context, w http.ResponseWriter, contentType string, patience time.Duration, write func(io.Writer) error) {
	w.Header().Set("Content-Type", contentType)
	control := http.NewResponseController(w)
	defer context.AfterFunc(serving, func() { _ = control.SetWriteDeadline(time.Now()) })()
	if write(patientWriter{w, func() error {
		_ = control.SetWriteDeadline(time.Now().Add(patience)) // failing that, the server's own deadline holds
		return serving.Err()
	}}) != nil {
		panic(http.ErrAbortHandler) // so that the reader cannot take a part for the whole
	}
}

type patientWriter struct {
	io.Writer
	before func() error
}

func (w patientWriter) Write(p []byte) (int, error) {
	if err := w.before(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}
