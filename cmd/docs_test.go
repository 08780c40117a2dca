package cmd

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fieldtrail/fieldtrail/query"
)

// generatedMark parts a page's written opening from what `make docs` generates.
const generatedMark = "<!-- `make docs` generates the rest of this page. -->\n"

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// checkPage fails, or with -update rewrites the page, unless it is as wanted.
func checkPage(t *testing.T, path, want string) {
	t.Helper()
	got := readPage(t, path)
	if got == want {
		return
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	gotLines, wantLines := strings.Split(got+"\n(the end)", "\n"), strings.Split(want+"\n(the end)", "\n")
	line := 0
	for gotLines[line] == wantLines[line] {
		line++
	}
	t.Errorf("%s:%d is out of date; run `make docs` and read the change\nhas:  %s\nwant: %s", path, line+1, gotLines[line], wantLines[line])
}

func checkGenerated(t *testing.T, path, generated string) {
	t.Helper()
	opening, _, _ := strings.Cut(readPage(t, path), generatedMark)
	checkPage(t, path, opening+generatedMark+generated)
}

var tableCell = strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace

func TestDocsOfCommandsAreCurrent(t *testing.T) {
	var page strings.Builder
	root := newRoot()
	shared := sharedFlags(root)
	fmt.Fprintf(&page, "\n## Flags of every command\n%s", flagTable(flagsOf(root)))
	fmt.Fprintf(&page, "\n## Shared flags\n%s", flagTable(shared))
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Other commands"}) {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, command := range root.Commands() {
			if command.GroupID == group.ID {
				page.WriteString(commandSections(command, shared))
			}
		}
	}
	checkGenerated(t, "../docs/commands.md", page.String())
}

// namingHelp is the help on arguments, which the page's opening has in full.
var namingHelp = regexp.MustCompile(`\n\n(OBJECT|FIELD) is .*\n.*`)

func commandSections(command *cobra.Command, shared []flagRow) string {
	var sections strings.Builder
	for _, member := range family(command) {
		if member.HasSubCommands() {
			continue
		}
		name := strings.TrimPrefix(member.CommandPath(), "fieldtrail ")
		example := strings.ReplaceAll(strings.TrimPrefix(member.Example, "  "), "\n  ", "\n")
		fmt.Fprintf(&sections, "\n### %s\n\n`%s %s`\n\n%s\n\n```sh\n%s\n```\n",
			name, member.Parent().CommandPath(), member.Use, namingHelp.ReplaceAllString(cmp.Or(member.Long, member.Short+"."), ""), example)
		var names []string
		own := slices.DeleteFunc(flagsOf(member), func(flag flagRow) bool {
			if slices.Contains(shared, flag) {
				names = append(names, "`--"+flag.name+"`")
			}
			return slices.Contains(shared, flag)
		})
		if sections.WriteString(flagTable(own)); len(names) > 0 {
			fmt.Fprintf(&sections, "\n[Shared flags](#shared-flags): %s.\n", strings.Join(names, ", "))
		}
	}
	return sections.String()
}

type flagRow struct{ name, spelt, usage string }

func flagsOf(command *cobra.Command) (rows []flagRow) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		argument, usage := pflag.UnquoteUsage(flag)
		spelt := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(argument))
		if flag.Shorthand != "" {
			spelt = "-" + flag.Shorthand + ", " + spelt
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		rows = append(rows, flagRow{flag.Name, spelt, usage})
	})
	return rows
}

// sharedFlags gives each flag that several commands have alike, in its commonest meaning.
func sharedFlags(root *cobra.Command) []flagRow {
	uses := map[flagRow]int{}
	for _, command := range family(root) {
		for _, flag := range flagsOf(command) {
			uses[flag]++
		}
	}
	maps.DeleteFunc(uses, func(_ flagRow, n int) bool { return n < 2 })
	shared := slices.SortedFunc(maps.Keys(uses), func(a, b flagRow) int {
		return cmp.Or(cmp.Compare(a.name, b.name), uses[b]-uses[a], cmp.Compare(a.usage, b.usage))
	})
	return slices.CompactFunc(shared, func(a, b flagRow) bool { return a.name == b.name })
}

func flagTable(flags []flagRow) string {
	if len(flags) == 0 {
		return ""
	}
	var table strings.Builder
	table.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	for _, flag := range flags {
		fmt.Fprintf(&table, "| `%s` | %s |\n", flag.spelt, tableCell(flag.usage))
	}
	return table.String()
}

func TestDocsOfSQLAreCurrent(t *testing.T) {
	t.Parallel()
	relations, err := query.Relations(t.Context(), emptySource(t))
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	page.WriteString("\n## Relations\n\n| Relation | Holds |\n|---|---|\n")
	uses := map[query.RelationColumn]int{}
	for _, relation := range relations {
		fmt.Fprintf(&page, "| [`%s`](#%[1]s) | %s |\n", relation.Name, tableCell(relation.Comment))
		for _, column := range relation.Columns {
			uses[column]++
		}
	}

	// A column that several relations have alike is described once.
	const header = "\n| Column | Type | Meaning |\n|---|---|---|\n"
	row := func(c query.RelationColumn) string {
		return fmt.Sprintf("| `%s` | %s | %s |\n", c.Name, c.Type, tableCell(c.Comment))
	}
	var sharedRows []string
	var sections strings.Builder
	for _, relation := range relations {
		var shared, own []string
		for _, column := range relation.Columns {
			if uses[column] > 1 {
				shared, sharedRows = append(shared, "`"+column.Name+"`"), append(sharedRows, row(column))
			} else {
				own = append(own, row(column))
			}
		}
		fmt.Fprintf(&sections, "\n### %s\n", relation.Name)
		if len(shared) > 0 {
			fmt.Fprintf(&sections, "\n[Shared columns](#shared-columns): %s.\n", strings.Join(shared, ", "))
		}
		if len(own) > 0 {
			sections.WriteString(header + strings.Join(own, ""))
		}
	}
	slices.Sort(sharedRows)
	page.WriteString(sections.String() + "\n### Shared columns\n" + header + strings.Join(slices.Compact(sharedRows), ""))

	page.WriteString("\n## Ready queries\n\nEach name leads to its SQL, which `fieldtrail query --list -o wide` prints too.\n\n| Name | Answers |\n|---|---|\n")
	for _, ready := range query.ReadyQueries() {
		fmt.Fprintf(&page, "| [`%s`](../query/ready/%[1]s.sql) | %s |\n", ready.Name, tableCell(ready.Question))
	}
	checkGenerated(t, "../docs/sql.md", page.String())
}

// codeBlock captures the language and the text of a fenced block.
var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// TestDocsCallOnlyWhatExists parses each call of fieldtrail in the manual, and runs each block of SQL.
func TestDocsCallOnlyWhatExists(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	readme, _ := filepath.Glob("../README.md")
	source := emptySource(t)
	for _, path := range append(pages, readme...) {
		for _, block := range codeBlock.FindAllStringSubmatch(readPage(t, path), -1) {
			switch language, code := block[1], block[2]; language {
			case "sh", "bash":
				checkCallsParse(t, path, code)
			case "console":
				checkCallsParse(t, path, strings.Join(prompt.FindAllString(code, -1), "\n"))
			case "sql":
				if _, err := source.AdHoc(t.Context(), code); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
		}
	}
}

var (
	prompt    = regexp.MustCompile(`(?m)^\$ .*$`)
	call      = regexp.MustCompile(`(?m)(?:^\s*(?:\$ )?|[|(&] ?)(?:\S*bin/)?fieldtrail ((?:"[^"]*"|'[^']*'|[^|<>#;&)\n])+)`)
	shellWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
)

func checkCallsParse(t *testing.T, where, script string) {
	t.Helper()
	for _, match := range call.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		args := shellWord.FindAllString(match[1], -1)
		command, args, err := newRoot().Find(args)
		if err == nil {
			command.InitDefaultHelpFlag() // which also brings in the global flags
			// Values may be placeholders, so only the flags' names are checked.
			err = command.Flags().ParseAll(args, func(*pflag.Flag, string) error { return nil })
		}
		if err != nil {
			t.Errorf("%s: fieldtrail %s: %v", where, match[1], err)
		}
	}
}

// TestDocsShowRealOutput replays the console blocks of the walk-throughs on the recorded
// incidents, at 100 columns. A yaml block that starts with "# NAME" becomes a file of that name.
func TestDocsShowRealOutput(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"../README.md", "../docs/postmortem.md", "../docs/rules.md", "../docs/deploys.md"} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			database, err := incidentsDatabase()
			if err != nil {
				t.Fatal(err)
			}
			write := func(name string, content []byte) {
				if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			write("fieldtrail.duckdb", database)
			if filepath.Base(path) == "postmortem.md" {
				replay(t, dir, "$ fieldtrail demo --dir . && cp outage.duckdb fieldtrail.duckdb && cp outage.duckdb.key fieldtrail.duckdb.key")
			}
			checkPage(t, path, codeBlock.ReplaceAllStringFunc(readPage(t, path), func(block string) string {
				parts := codeBlock.FindStringSubmatch(block)
				if firstLine, _, _ := strings.Cut(parts[2], "\n"); parts[1] == "yaml" && strings.HasPrefix(firstLine, "# ") {
					write(firstLine[2:], []byte(parts[2]))
				}
				if parts[1] != "console" {
					return block
				}
				return "```console\n" + replay(t, dir, parts[2]) + "```"
			}))
		})
	}
}

func replay(t *testing.T, dir, session string) string {
	var transcript strings.Builder
	for _, line := range prompt.FindAllString(session, -1) {
		if strings.Contains(line, "SELECT") && !strings.Contains(line, "ORDER BY") {
			t.Errorf("%s: add ORDER BY, or the rows come in any order", line)
		}
		shell := exec.Command("sh", "-c", line[len("$ "):])
		shell.Dir, shell.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "FIELDTRAIL_WIDTH=100"}
		output, err := shell.CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v\n%s", line, err, output)
		}
		fmt.Fprintf(&transcript, "%s\n%s", line, output)
	}
	return transcript.String()
}
