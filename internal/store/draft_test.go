package store

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAbandonedDraftsAreRemoved(t *testing.T) {
	parent := t.TempDir()
	fill := func(file string) {
		t.Helper()
		if os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, []byte("a database"), 0o600) != nil {
			t.Fatal("cannot write", file)
		}
	}
	abandoned, unrelated := filepath.Join(parent, ".monday.duckdb.new-123", draftName), filepath.Join(parent, ".notes.new-1", "text")
	fill(abandoned)
	fill(unrelated)
	err := withDraft(filepath.Join(parent, "tuesday.duckdb"), func(inUse string) error {
		fill(inUse)
		return withDraft(filepath.Join(parent, "wednesday.duckdb"), func(string) error {
			for file, stays := range map[string]bool{abandoned: false, unrelated: true, inUse: true} {
				if _, err := os.Stat(file); (err == nil) != stays {
					t.Errorf("%s: %v", file, err)
				}
			}
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}
