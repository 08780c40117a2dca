package cmd

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/fieldtrail/fieldtrail/"

// layers lists each package, from the top down, with all of the module that it may import beside the vocabulary.
// A package may name only those below it, so imports run one way.
var layers = []struct{ name, imports string }{
	{"e2e", ""},
	{"fixtures/bench", "fixtures/workload"},
	{"fixtures/record", "fixtures/controlplane"},
	{"fixtures/controlplane", ""},
	{"fixtures/workload", ""},
	{"cmd/fieldtrail", "cmd internal/headroom"},
	{"cmd", "reports/damage internal/credential alert fixtures ingest ingest/cloud ingest/cluster internal/atomicfile internal/auditpolicy database internal/manifest server internal/snapshotfile internal/store query query/lookup reports reports/contested reports/explorer reports/postmortem"},
	{"alert", "internal/atomicfile query reports/contested reports/damage"},
	{"fixtures", ""},
	{"server", "ingest internal/atomicfile database internal/store query"},
	{"reports/contested", "internal/credential query reports reports/damage reports/internal/document reports/internal/link reports/internal/say"},
	{"reports/explorer", "reports/damage query query/lookup reports reports/internal/chart reports/internal/document reports/internal/link reports/internal/say reports/internal/yamltext reports/postmortem"},
	{"reports/internal/link", ""},
	{"reports/postmortem", "internal/credential query reports reports/damage reports/internal/chart reports/internal/document reports/internal/say"},
	{"reports/damage", "internal/credential internal/symptom query reports reports/internal/document reports/internal/say"},
	{"reports/internal/chart", "query reports/internal/document reports/internal/say"},
	{"reports/internal/document", "reports"},
	{"reports", "internal/auditpolicy internal/fix query reports/internal/say reports/internal/yamltext"},
	{"reports/internal/say", "internal/finding internal/fix internal/symptom query"},
	{"reports/internal/yamltext", ""},
	{"database/databasetest", "ingest database internal/store internal/store/storetest query"},
	{"database", "analyze ingest internal/store query"},
	{"query/lookup", "query query/internal/clause"},
	{"query", "analyze internal/symptom internal/credential internal/finding internal/fix query/internal/clause query/internal/rules"},
	{"query/internal/clause", "query/internal/rules"},
	{"query/internal/rules", ""},
	{"ingest/cloud", "ingest"},
	{"ingest/cluster", "ingest internal/snapshotfile"},
	{"ingest", "ingest/internal/envelope ingest/internal/frame ingest/internal/helm ingest/internal/rawjson ingest/internal/redact ingest/internal/reject ingest/internal/source internal/snapshotfile"},
	{"ingest/internal/envelope", "ingest/internal/frame ingest/internal/rawjson ingest/internal/reject"},
	{"ingest/internal/frame", "ingest/internal/rawjson ingest/internal/reject"},
	{"ingest/internal/helm", "ingest/internal/rawjson ingest/internal/redact"},
	{"ingest/internal/redact", "ingest/internal/rawjson"},
	{"ingest/internal/reject", "ingest/internal/rawjson"},
	{"ingest/internal/rawjson", ""},
	{"ingest/internal/source", ""},
	{"analyze", "analyze/internal/reference analyze/internal/cause analyze/internal/detect analyze/internal/object analyze/internal/timeline"},
	{"analyze/internal/cause", "internal/finding internal/symptom"},
	{"analyze/internal/detect", "analyze/internal/reference internal/symptom analyze/internal/intent analyze/internal/record analyze/internal/object analyze/internal/timeline internal/finding"},
	{"analyze/internal/timeline", "analyze/internal/deploys analyze/internal/intent analyze/internal/object analyze/internal/record analyze/internal/replay"},
	{"analyze/internal/intent", "analyze/internal/object analyze/internal/record analyze/internal/replay"},
	{"analyze/internal/record", "analyze/internal/object"},
	{"analyze/internal/deploys", "analyze/internal/object"},
	{"analyze/internal/replay", "analyze/internal/apiserver analyze/internal/object"},
	{"analyze/internal/reference", "analyze/internal/object"},
	{"analyze/internal/object", "analyze/internal/apiserver"},
	{"analyze/internal/apiserver", ""},
	{"internal/store/storetest", "internal/store"},
	{"internal/store", "internal/atomicfile"},
	{"internal/atomicfile", ""},
	{"internal/auditpolicy", ""},
	{"internal/clock", ""},
	{"internal/cloudtest", ""},
	{"internal/fix", "internal/finding"},
	{"internal/finding", ""},
	{"internal/credential", ""},
	{"internal/symptom", ""},
	{"internal/headroom", ""},
	{"internal/manifest", ""},
	{"internal/snapshotfile", ""},
	{"internal/prose", ""},
	{"internal/tool", ""},
	{"internal/spell", ""},
	{"internal/model", ""},
}

// vocabulary is open to every package above it.
var vocabulary = []string{"internal/tool", "internal/prose", "internal/spell", "internal/clock", "internal/model"}

// confined names the only folders that may import a library.
var confined = map[string][]string{
	"database/sql":                      {"internal/store", "database"},
	"github.com/duckdb":                 {"internal/store", "database"},
	"github.com/spf13":                  {"cmd"},
	"html/template":                     {"reports"},
	"k8s.io/kubernetes":                 {"analyze/internal/apiserver"},
	"sigs.k8s.io/structured-merge-diff": {"analyze"},
}

// withoutIO are the folders whose results depend on their arguments alone.
var withoutIO = []string{"analyze", "analyze/internal/cause internal/finding", "internal/fix", "internal/tool", "internal/model"}

func TestPackagesImportOnlyWhatIsAllowed(t *testing.T) {
	t.Parallel()
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		imports[strings.TrimPrefix(words[0], module)] = words[1:]
	}
	above := map[string]bool{}
	for _, layer := range layers {
		above[layer.name] = true
		allowed := strings.Fields(layer.imports)
		for _, name := range allowed {
			if above[name] || !slices.Contains(imports[layer.name], module+name) {
				t.Errorf("%s is allowed %s, which is above it or which it does not import", layer.name, name)
			}
		}
		for _, imported := range imports[layer.name] {
			if !mayImport(layer.name, imported, slices.Concat(allowed, vocabulary)) {
				t.Errorf("%s may not import %s", layer.name, imported)
			}
		}
	}
	for name := range imports {
		if !above[name] {
			t.Errorf("%s has no place among the layers", name)
		}
	}
}

func mayImport(importer, imported string, allowed []string) bool {
	if own, ok := strings.CutPrefix(imported, module); ok {
		return slices.Contains(allowed, own)
	}
	for library, folders := range confined {
		if within(imported, library) {
			return within(importer, folders...)
		}
	}
	return !within(importer, withoutIO...) || !slices.Contains([]string{"os", "io/fs", "path/filepath", "net"}, imported)
}

func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}
