package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/atomicfile"
)

// exportedViews lists the views that an export has a folder for.
func exportedViews() []*view {
	return slices.DeleteFunc(slices.Clone(views()), func(v *view) bool { return v.export == exportNever })
}

// Exported counts what an export wrote for one relation of one cluster.
type Exported struct {
	Cluster  string `json:"cluster"`
	Relation string `json:"relation"`
	Rows     int64  `json:"rows"`
	Files    int    `json:"files"`
}

// Export writes the views as Parquet into a folder that other shards and clusters
// may share, replacing the files of its own shard and clusters. An empty cluster
// stands for all. The store must allow external access. It may be an export itself, whose shards are then joined.
func (s *Store) Export(ctx context.Context, folder, cluster string) ([]Exported, error) {
	clusters, err := s.clustersToExport(ctx, cluster)
	if err != nil {
		return nil, err
	}
	shard, err := s.Shard(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := readExportDir(folder)
	if err != nil {
		return nil, err
	}
	for _, m := range dir.manifests {
		if m.Shards != shard.Count && slices.Contains(clusters, m.Cluster) {
			return nil, fmt.Errorf("%s holds %s in %d shards, and this database is one of %d, so rows would repeat; "+
				"export to an empty folder",
				folder, clusterCalled(m.Cluster), m.Shards, shard.Count)
		}
	}
	outdated, err := getSetting(ctx, s.db, SettingOutdated)
	if err != nil {
		return nil, err
	}
	var written []Exported
	for _, cluster := range clusters {
		isOutdated := outdated != "" || s.IsExport() && s.dir.outdated()
		counts, err := export{store: s, dir: dir, cluster: cluster, shard: shard, outdated: isOutdated}.run(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot export to %s: %w", folder, s.Explain(err))
		}
		written = append(written, counts...)
	}
	return written, nil
}

func (s *Store) clustersToExport(ctx context.Context, only string) (clusters []string, err error) {
	if s.IsExport() {
		return s.dir.wholeClusters(only)
	}
	pending, err := s.Pending(ctx)
	if err != nil {
		return nil, err
	}
	if pending > 0 {
		return nil, fmt.Errorf("an ingest into %s did not finish; run it again, or run 'fieldtrail rebuild --pending', before exporting",
			s.path)
	}
	var cluster string
	err = scan(ctx, s.db, `
		FROM (SELECT cluster FROM internal.objects UNION SELECT cluster FROM internal.activity)
		WHERE $1 IN ('', cluster) ORDER BY cluster`, []any{only}, []any{&cluster}, func() { clusters = append(clusters, cluster) })
	if err == nil && len(clusters) == 0 {
		err = fmt.Errorf("%s holds nothing to export; check --db and --cluster", s.path)
	}
	return clusters, err
}

// export is the export of one shard of one cluster.
type export struct {
	store    *Store
	dir      *exportDir
	cluster  string
	shard    Shard
	outdated bool
}

// partition names the cluster's folders as Hive does, which has a word for the empty name.
func (e export) partition() string {
	return "cluster=" + cmp.Or(strings.ReplaceAll(url.QueryEscape(e.cluster), "+", "%20"), "__HIVE_DEFAULT_PARTITION__")
}

func (e export) stem() string { return fmt.Sprintf("shard-%d-of-%d", e.shard.Index, e.shard.Count) }

// run writes every file to a draft folder first, so that a failure there leaves the export as it was.
func (e export) run(ctx context.Context) ([]Exported, error) {
	draft := filepath.Join(e.dir.root, ".draft-"+e.partition()+"-"+e.stem())
	if err := os.RemoveAll(draft); err != nil {
		return nil, err
	}
	defer os.RemoveAll(draft)

	exported := exportedViews()
	counts := make([]Exported, len(exported))
	for i, relation := range exported {
		rows, err := e.copy(ctx, relation, filepath.Join(draft, relation.name))
		if err != nil {
			return nil, err
		}
		counts[i] = Exported{Cluster: e.cluster, Relation: relation.name, Rows: rows}
	}
	if err := e.writeManifest(false); err != nil {
		return nil, err
	}
	for i, relation := range exported {
		var err error
		counts[i].Files, err = e.replace(relation, filepath.Join(draft, relation.name))
		if err != nil {
			return nil, err
		}
	}
	isInternal := func(e Exported) bool { return strings.HasPrefix(e.Relation, "internal.") }
	return slices.DeleteFunc(counts, isInternal), e.writeManifest(true)
}

func (e export) copy(ctx context.Context, relation *view, folder string) (rows int64, err error) {
	isJoined := relation.export == exportJoined || relation.export == exportStored
	skipped := relation.export == exportShared && e.shard.Index > 0 || isJoined && e.shard != Whole
	if err := os.MkdirAll(folder, 0o700); err != nil || skipped {
		return 0, err
	}
	columns, target, layout := "*", filepath.Join(folder, e.stem()+".0.parquet"), ""
	if relation.day != "" {
		columns, target = fmt.Sprintf("*, %s::DATE AS day", relation.day), folder
		layout = ", PARTITION_BY day, FILENAME_PATTERN " + literal(e.stem()+".{i}")
	}
	statement := fmt.Sprintf("COPY (SELECT %s FROM %s WHERE cluster = $1) TO %s (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 30000%s)",
		columns, relation.name, literal(target), layout)
	err = e.store.Ask(ctx, func(conn *sql.Conn) error {
		// An attempt that ran out of memory may have left files.
		if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
			return err
		}
		return conn.QueryRowContext(ctx, statement, e.cluster).Scan(&rows)
	})
	return rows, err
}

// replace moves a relation's drafted files into the export, and deletes those of an earlier export that are left.
func (e export) replace(relation *view, draft string) (files int, err error) {
	folder := relation.name + "/" + e.partition()
	earlier := slices.Concat(e.dir.glob(folder+"/"+e.stem()+".*.parquet"), e.dir.glob(folder+"/*/"+e.stem()+".*.parquet"))
	// Spark wants each relation's folder to exist, even if it has no rows.
	if err := os.MkdirAll(filepath.Join(e.dir.root, relation.name), 0o700); err != nil {
		return 0, err
	}
	err = fs.WalkDir(os.DirFS(draft), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target := filepath.Join(e.dir.root, folder, file)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		files++
		earlier = slices.DeleteFunc(earlier, func(old string) bool { return old == target })
		// DuckDB makes files that all may read, and an export holds what the database does.
		drafted := filepath.Join(draft, file)
		if err := os.Chmod(drafted, 0o600); err != nil {
			return err
		}
		return os.Rename(drafted, target)
	})
	for _, file := range earlier {
		if err == nil {
			err = os.Remove(file)
		}
	}
	return files, err
}

func (e export) writeManifest(complete bool) error {
	folder := filepath.Join(e.dir.root, manifestFolder, e.partition())
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(folder, e.stem()+".json"), 0o600, func(w io.Writer) error {
		return json.NewEncoder(w).Encode(exportManifest{
			Format: Format, Schema: schemaDigest(), Cluster: e.cluster, Shard: e.shard.Index, Shards: e.shard.Count, Outdated: e.outdated,
			Complete: complete,
		})
	})
}
