package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// exportDir is a folder of Parquet files that exports have written:
//
//	writes/cluster=prod/day=2026-03-04/shard-0-of-4.0.parquet
//	ownership/cluster=prod/shard-0-of-4.0.parquet
//	_exports/cluster=prod/shard-0-of-4.json
type exportDir struct {
	root      string
	manifests []exportManifest
}

const manifestFolder = "_exports"

// exportManifest records the export of one shard of one cluster.
type exportManifest struct {
	Format  int    `json:"format"`
	Schema  string `json:"schema"`
	Cluster string `json:"cluster"`
	Shard   int    `json:"shard"`
	Shards  int    `json:"shards"`
	// Outdated says that the rows were derived before their table got its latest columns.
	Outdated bool `json:"outdated,omitempty"`
	// Complete is false while the export's files are being replaced.
	Complete bool `json:"complete"`
}

func readExportDir(path string) (*exportDir, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dir := &exportDir{root: root}
	for _, file := range dir.glob(manifestFolder + "/*/shard-*.json") {
		var m exportManifest
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, &m)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read %s; delete it and export that shard again: %w", file, err)
		}
		if m.Format > Format {
			return nil, &NewerFormatError{Path: path, Format: m.Format}
		}
		dir.manifests = append(dir.manifests, m)
	}
	return dir, nil
}

// glob lists the files that match a pattern below the root, whose own name is no pattern.
func (dir *exportDir) glob(pattern string) []string {
	files, _ := fs.Glob(os.DirFS(dir.root), pattern) // the patterns are valid
	for i, file := range files {
		files[i] = filepath.Join(dir.root, file)
	}
	return files
}

var globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// openExportDir makes an empty database in memory, and points its views at the files.
func openExportDir(ctx context.Context, path string, options Options) (*Store, error) {
	dir, err := readExportDir(path)
	switch {
	case err != nil:
		return nil, err
	case len(dir.manifests) == 0 && !options.ReadOnly:
		return nil, fmt.Errorf("%s is a folder; --db names a database file, such as %s", path, filepath.Join(path, "fieldtrail.duckdb"))
	case len(dir.manifests) == 0:
		return nil, fmt.Errorf("%s is a folder that holds no export; --db names a database file, such as %s", path,
			filepath.Join(path, "fieldtrail.duckdb"))
	case !options.ReadOnly:
		return nil, fmt.Errorf("%s is an export, which can only be queried; point --db at a database file", path)
	}

	e, err := start(ctx, options, "", "ATTACH ':memory:' AS "+catalog,
		fmt.Sprintf("SET allowed_directories = [%s, %s]", literal(dir.root), literal(globEscaper.Replace(dir.root))))
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, e.db, dir.query); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot read the export %s: %w", path, err), e.close())
	}
	return &Store{engine: e, path: path, options: options, dir: dir}, nil
}

// query reads a view from its files, if it has any.
func (dir *exportDir) query(v *view) string {
	if v.name == "shortfalls" {
		return v.query() + dir.shortfalls()
	}
	if v.computed != "" {
		return v.computed
	}
	folder := cmp.Or(v.files, v.name)
	pattern := folder + "/*/*.parquet"
	if v.day != "" {
		pattern = folder + "/*/*/*.parquet"
	}
	if v.export == exportJoined || v.export == exportRejoined || len(dir.glob(pattern)) == 0 {
		return v.query()
	}
	files := literal(globEscaper.Replace(dir.root) + "/" + pattern)
	if v.export == exportStored {
		return fmt.Sprintf("FROM (%s\n) UNION ALL BY NAME FROM read_parquet(%s, hive_partitioning = false)", v.query(), files)
	}
	if !slices.ContainsFunc(dir.manifests, func(m exportManifest) bool { return m.Schema != schemaDigest() }) {
		return fmt.Sprintf("FROM read_parquet(%s, hive_partitioning = false)", files)
	}
	// Another version wrote some of the files. The columns that they lack are NULL.
	return fmt.Sprintf("FROM (%s\n) WHERE false UNION ALL BY NAME FROM read_parquet(%s, hive_partitioning = false, union_by_name = true)",
		v.query(), files)
}

// IsExport reports whether the store reads an export rather than a database file.
func (s *Store) IsExport() bool { return s.dir != nil }

// JoinShards lets join fill the tables in memory of an export that holds shards. For any other store it does nothing.
func (s *Store) JoinShards(ctx context.Context, join func(*Tx) error) error {
	if !s.IsExport() || !slices.ContainsFunc(s.dir.manifests, func(m exportManifest) bool { return m.Shards > 1 }) {
		return nil
	}
	return s.Explain(s.inTransaction(ctx, true, join))
}

func (dir *exportDir) isSharded(cluster string) bool {
	return slices.ContainsFunc(dir.manifests, func(m exportManifest) bool { return m.Cluster == cluster && m.Shards > 1 })
}

// missingShards counts, for each cluster, those that are not completely exported.
func (dir *exportDir) missingShards() map[string]int {
	missing := map[string]int{}
	for _, m := range dir.manifests {
		if _, seen := missing[m.Cluster]; !seen {
			missing[m.Cluster] = m.Shards
		}
		if m.Complete {
			missing[m.Cluster]--
		}
	}
	return missing
}

func (dir *exportDir) outdated() bool {
	return slices.ContainsFunc(dir.manifests, func(m exportManifest) bool { return m.Format < Format || m.Outdated })
}

// wholeClusters lists one cluster, or with "" all. It fails if any lacks a shard, which a copy would no longer show.
func (dir *exportDir) wholeClusters(only string) (clusters []string, _ error) {
	missing := dir.missingShards()
	for _, cluster := range slices.Sorted(maps.Keys(missing)) {
		if only != "" && cluster != only {
			continue
		}
		if missing[cluster] > 0 {
			return nil, fmt.Errorf("%s lacks %d of the shards of %s; export every shard into it first", dir.root, missing[cluster],
				clusterCalled(cluster))
		}
		clusters = append(clusters, cluster)
	}
	if len(clusters) == 0 {
		return nil, fmt.Errorf("%s holds no cluster %q; check --cluster", dir.root, only)
	}
	return clusters, nil
}

func clusterCalled(name string) string {
	if name == "" {
		return "the cluster without a name"
	}
	return fmt.Sprintf("cluster %q", name)
}

// shortfalls is SQL that adds what the export itself lacks to the view of that name.
func (dir *exportDir) shortfalls() (rows string) {
	for cluster, shards := range dir.missingShards() {
		if shards > 0 {
			rows += fmt.Sprintf(" UNION ALL BY NAME SELECT %s AS cluster, 'shards' AS kind, %d AS count, "+
				"'they are not completely exported' AS detail", literal(cluster), shards)
		}
	}
	if dir.outdated() {
		rows += " UNION ALL BY NAME SELECT 'outdated' AS kind"
	}
	return rows
}
