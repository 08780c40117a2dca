package cmd

import (
	"testing"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
	"github.com/fieldtrail/fieldtrail/query"
)

func emptySource(t *testing.T) query.Source {
	t.Helper()
	return database.NewSource(storetest.New(t, store.Options{}))
}
