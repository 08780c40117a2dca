package cmd

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fieldtrail/fieldtrail/query"
)

func newRoot() *cobra.Command {
	a := &app{stdin: strings.NewReader(""), stdout: io.Discard, stderr: io.Discard, getenv: func(string) string { return "" }, now: time.Now}
	return a.rootCommand()
}

// family is a command and all that are beneath it.
func family(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		all = append(all, family(child)...)
	}
	return all
}

// TestSurfaceOnlyGrows holds the promise that what users script against keeps working.
// After adding to the surface, record it with `make docs`. A line is only ever removed by hand.
func TestSurfaceOnlyGrows(t *testing.T) {
	t.Parallel()
	const golden = "testdata/surface.txt"
	text, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	promised, present := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), surface(t)
	for _, line := range promised {
		words := strings.Fields(line)
		isGlobalFlag := words[0] == "flag" && slices.Contains(present, "flag fieldtrail "+words[len(words)-1])
		if !slices.Contains(present, line) && !isGlobalFlag {
			t.Errorf("gone: %s", line)
		}
	}
	added := slices.DeleteFunc(present, func(line string) bool { return slices.Contains(promised, line) })
	if len(added) > 0 && !*update {
		t.Fatalf("not yet in %s; run `make docs`:\n%s", golden, strings.Join(added, "\n"))
	}
	if len(added) > 0 {
		all := append(promised, added...) //nolint:gocritic // promised is not used again
		slices.Sort(all)
		if err := os.WriteFile(golden, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func surface(t *testing.T) []string {
	var lines []string
	for _, command := range family(newRoot()) {
		lines = append(lines, "command "+command.CommandPath())
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			lines = append(lines, "flag "+command.CommandPath()+" --"+flag.Name)
			if flag.Shorthand != "" {
				lines = append(lines, "flag "+command.CommandPath()+" -"+flag.Shorthand)
			}
		})
	}
	relations, err := query.Relations(t.Context(), emptySource(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, relation := range relations {
		for _, column := range relation.Columns {
			lines = append(lines, "column "+relation.Name+"."+column.Name+" "+column.Type)
		}
	}
	for _, ready := range query.ReadyQueries() {
		lines = append(lines, "query "+ready.Name)
	}
	return slices.Concat(lines, outputSurface(t), serverSurface(t),
		jsonKeys[query.Leaf](t, "blame"), jsonKeys[query.Contest](t, "contested"), jsonKeys[query.ResourceCoverage](t, "coverage"),
		jsonKeys[query.FoldedFinding](t, "findings"), jsonKeys[query.Change](t, "history,timeline"), jsonKeys[query.Manager](t, "managers"),
		jsonKeys[query.Finding](t, "overrides"), jsonKeys[buildInfo](t, "version"), jsonKeys[query.Explanation](t, "why"))
}

func jsonKeys[Row any](t *testing.T, command string) []string {
	result, err := query.ResultOf[Row](nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, key := range result.Columns {
		result.Columns[i] = "json " + command + " " + key
	}
	return result.Columns
}

func TestAFlagMeansTheSameEverywhere(t *testing.T) {
	types, names := map[string]string{}, map[string]string{}
	for _, command := range family(newRoot()) {
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if flag.Name == "watch" {
				return // both record every revision; snapshot takes the resources as arguments, as kubectl get does
			}
			if flag.Name == "file" && command.Name() == "check" {
				return // it may be repeated, as kubectl's -f may; a query has only one file
			}
			shape := "-" + flag.Shorthand + " " + flag.Value.Type()
			if other, ok := types[flag.Name]; ok && other != shape {
				t.Errorf("--%s of %s is %q, but elsewhere %q", flag.Name, command.Name(), shape, other)
			}
			if other, ok := names[flag.Shorthand]; ok && flag.Shorthand != "" && other != flag.Name {
				t.Errorf("-%s of %s is --%s, but elsewhere --%s", flag.Shorthand, command.Name(), flag.Name, other)
			}
			types[flag.Name], names[flag.Shorthand] = shape, flag.Name
		})
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, command := range family(newRoot()) {
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example", command.Name())
		}
		checkCallsParse(t, "the help of "+command.Name(), command.Example)
	}
}
