//go:build fleet

package cmd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

// TestFleet runs two clusters in four shards each, as an Indexed Job would, and
// has Spark read their joined exports. It needs spark-sql on PATH.
func TestFleet(t *testing.T) {
	const shards = 4
	folder := t.TempDir()
	tree, single := filepath.Join(folder, "tree"), filepath.Join(folder, "single.duckdb")
	t.Setenv(store.KeyVariable, "the fleet's key")

	for _, cluster := range []string{"life", "churn"} {
		log := "../fixtures/recordings/" + cluster + "/audit.jsonl.gz"
		mustRun(t, "ingest", "--db", single, "--cluster", cluster, log)
		var pods errgroup.Group
		for i := range shards {
			pods.Go(func() error {
				db := filepath.Join(folder, fmt.Sprint(cluster, i, ".duckdb"))
				ingest := exec.Command("fieldtrail", "ingest", "--db", db, "--cluster", cluster, "--shard", fmt.Sprint(shards), log)
				ingest.Env = append(os.Environ(), fmt.Sprint("JOB_COMPLETION_INDEX=", i))
				return errors.Join(finish(ingest), finish(exec.Command("fieldtrail", "export", "--db", db, tree)))
			})
		}
		if err := pods.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	want := storetest.ContentsAt(t, single)
	joinedShards, err := database.Open(t.Context(), tree, store.Options{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	defer joinedShards.Close()
	storetest.Equal(t, storetest.ContentsOf(t, joinedShards), want)

	// Spark writes back what it read, so that whole rows can be compared.
	contested, err := os.ReadFile("../deploy/spark/contested.sql")
	if err != nil {
		t.Fatal(err)
	}
	queries := map[string]string{"contested_query": strings.TrimSuffix(strings.TrimSpace(string(contested)), ";")}
	for relation := range want {
		queries[relation] = "SELECT * FROM " + relation
	}
	var script strings.Builder
	for name, query := range queries {
		fmt.Fprintf(&script, "INSERT OVERWRITE DIRECTORY '%s' USING parquet\n%s;\n", filepath.Join(folder, "spark", name), query)
	}
	joined := filepath.Join(folder, "joined")
	mustRun(t, "export", "--db", tree, joined)
	runSpark(t, joined, script.String())

	s := storetest.Open(t, single, store.Options{ReadOnly: true, AllowExternalAccess: true})
	for name := range queries {
		ours := "FROM " + name
		if name == "contested_query" {
			ours = "SELECT cluster, api_group, resource, namespace, name, path, actors, rounds, first_seen, last_seen FROM contested"
		}
		// The empty side of the union gives Spark's columns our order and types.
		sparks := fmt.Sprintf("(%s LIMIT 0) UNION ALL BY NAME SELECT COLUMNS(lambda c: c <> 'day') FROM '%s/*.parquet'", ours, filepath.Join(folder, "spark", name))
		asText := func(query string) []string {
			return storetest.Rows(t, s, "SELECT COLUMNS(*)::VARCHAR FROM ("+query+")")
		}
		rows := asText(ours)
		storetest.EqualRows(t, "on Spark, "+name, asText(sparks), rows)
		t.Logf("%s: %d rows", name, len(rows))
		if len(rows) == 0 && slices.Contains([]string{"contested_query", "findings", "effects", "deploys"}, name) {
			t.Errorf("%s has no rows to compare", name)
		}
	}
}

func runSpark(t *testing.T, tree, script string) {
	t.Helper()
	tables, err := filepath.Abs("../deploy/spark/tables.sql")
	if err != nil {
		t.Fatal(err)
	}
	spark := exec.Command("spark-sql", "--master", "local-cluster[2,1,1024]",
		"--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=4", "--conf", "spark.driver.host=127.0.0.1",
		"--conf", "spark.scheduler.minRegisteredResourcesRatio=1", "--conf", "spark.cores.max=2",
		"--define", "tree="+tree, "-i", tables, "-f", "script.sql")
	spark.Dir = t.TempDir()
	spark.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SCALA_VERSION=2.13")
	if err := errors.Join(os.WriteFile(filepath.Join(spark.Dir, "script.sql"), []byte(script), 0o600), finish(spark)); err != nil {
		t.Fatalf("%v\nSpark comes with: micromamba create -n spark -c conda-forge pyspark=4.1.2 openjdk=17", err)
	}
}
