package database

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

func TestBackupIsOfOneMomentWhileWritesGoOn(t *testing.T) {
	t.Parallel()
	history := generated(t, workload.ConfigMaps{Objects: 40, WritesEach: 30})
	d := newDatabase(t, Options{}).ingested(history[:300])
	_, err := d.store.DB().Exec("CHECKPOINT")
	check(t, err)
	frozen, err := d.flushed(history[300:600]).Freeze(t.Context())
	check(t, err)

	// Far more than sets off a checkpoint, and twice, so that the second would reuse the blocks which the first frees.
	for range 2 {
		check(t, d.ingested(history).Rebuild(t.Context()))
		_, err = d.store.DB().Exec("INSERT INTO internal.rejects SELECT sha256(i::VARCHAR), i, 'filler' FROM range(300_000) t(i)")
		check(t, err)
	}
	var archive bytes.Buffer
	check(t, frozen.Archive(&archive))
	check(t, frozen.Close())

	path := filepath.Join(t.TempDir(), "copy")
	if err := store.Restore(t.Context(), bytes.NewReader(archive.Bytes()[:archive.Len()/2]), path, store.Options{}); err == nil {
		t.Error("half a copy was restored")
	}
	check(t, store.Restore(t.Context(), &archive, path, store.Options{}))
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the backup is %v, want one file", files)
	}
	storetest.Equal(t, storetest.ContentsAt(t, path), newDatabase(t, Options{}).ingested(history[:600]).contents())
}
