package tool

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// mayNameTools are the places outside this package that do, each with its reason.
var mayNameTools = map[string]string{
	"e2e":                         "runs the real tools",
	"fixtures":                    "records the real tools",
	"ingest/internal/helm":        "opens Helm's record, which is a format of evidence",
	"internal/model/principal.go": "lists words in the names of cloud sessions",
}

// namesOfTools matches a tool's name or client where Go or SQL holds it as a whole string, and the keys of the tools' marks.
// kubectl is also the client of people and of our own fixes, so only SQL that compares a tool with it counts.
func namesOfTools() *regexp.Regexp {
	var names []string
	for entry := range All() {
		if entry != &kubectl {
			names = slices.Concat(names, []string{string(entry.Name)}, entry.Clients)
		}
	}
	anyName := "(" + strings.Join(names, "|") + ")"
	return regexp.MustCompile(`^` + anyName + `$|'` + anyName + `%?'|'kubectl'|argoproj\.io|fluxcd\.io|meta\.helm\.sh`)
}

// textsIn returns the string literals of a Go file, or the whole of a SQL file without its comments.
func textsIn(name string, source []byte) (texts []string) {
	if path.Ext(name) == ".sql" {
		return []string{regexp.MustCompile(`(?m)--.*$`).ReplaceAllString(string(source), "")}
	}
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile(name, -1, len(source)), source, nil, 0)
	for {
		_, kind, literal := tokens.Scan()
		if kind == token.EOF {
			return texts
		}
		if kind == token.STRING {
			text, _ := strconv.Unquote(literal) // the file compiles
			texts = append(texts, text)
		}
	}
}

func TestNoOtherCodeNamesATool(t *testing.T) {
	module, names, checked := os.DirFS("../.."), namesOfTools(), 0
	err := fs.WalkDir(module, ".", func(name string, file fs.DirEntry, err error) error {
		exempt := mayNameTools[name] != "" || name == "internal/tool"
		switch {
		case err != nil:
			return err
		case exempt && file.IsDir():
			return fs.SkipDir
		case exempt, strings.HasSuffix(name, "_test.go"), path.Ext(name) != ".go" && path.Ext(name) != ".sql":
			return nil
		}
		source, err := fs.ReadFile(module, name)
		checked++
		for _, text := range textsIn(name, source) {
			if found := names.FindString(text); found != "" {
				t.Errorf("%s names %s. Give the tools' entries a field for what it wants to know.", name, found)
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("%d files were checked: %v", checked, err)
	}
}

func TestTheGuardSeesANameInGoAndInSQL(t *testing.T) {
	for name, source := range map[string]string{
		"a.go":  `package a; var _ = tool == "argocd"`,
		"b.go":  "package b; var _ = `FROM writes WHERE manager = 'helm-controller'`",
		"c.sql": "FROM writes WHERE tool <> 'kubectl'",
	} {
		if !slices.ContainsFunc(textsIn(name, []byte(source)), namesOfTools().MatchString) {
			t.Errorf("%s passes", source)
		}
	}
}
