// Package databasetest gives tests a real database to ask.
package databasetest

import (
	"errors"
	"io"
	"testing"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
	"github.com/fieldtrail/fieldtrail/query"
)

// Source ingests and analyzes a log, into a database that lasts as long as the test.
func Source(t testing.TB, log io.Reader) query.Source {
	t.Helper()
	ctx, s := t.Context(), storetest.New(t, store.Options{})
	p, err := database.New(ctx, s, database.Options{})
	if err != nil {
		t.Fatal(err)
	}
	add := func(batch model.Batch) error { return p.Add(ctx, batch) }
	unread := ingest.ReadStream(ctx, "audit.log", log, ingest.Options{SecretKey: []byte("a key for tests")}, add)
	if err := errors.Join(unread, p.Flush(ctx), p.Analyze(ctx)); err != nil {
		t.Fatal(err)
	}
	return database.NewSource(s)
}
