package store

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strings"
	"sync"
)

var (
	//go:embed views/*.sql
	viewFiles embed.FS
	//go:embed views/glossary.txt
	glossary string
)

// view is a file in views: one SELECT statement, after comments that declare the rest.
//
//	-- One row per write request.    what the relation means
//	-- verb: create, update or ...   what a column means
//	-- @day ts                       the column by whose day an export is partitioned
//	-- @export shared                see exportRule
//	-- @takes since                  the parameters that make it a table macro
//	-- @computed FROM ...            for a view of stored rows, the query that stands in for it in an export
//	-- @files findings               the exported view whose files stand in for it
type view struct {
	name, source string
	about        string
	// meanings holds the view's own, and those of the views that it reads.
	meanings map[string]string
	day      string
	takes    string
	computed string
	files    string
	export   exportRule
}

// exportRule says which shards export a view. By default, each exports its own rows.
type exportRule string

const (
	// exportShared is for a view that is the same in every shard.
	exportShared exportRule = "shared"
	// exportJoined is for a view that joins the rows of different objects, and reads only other views.
	// No shard can tell its rows, so they are computed again from the exported ones.
	exportJoined exportRule = "joined"
	// exportRejoined is for a view that each shard exports, but in which a column joins the rows of different objects.
	exportRejoined exportRule = "rejoined"
	// exportStored is for what was joined and stored. A whole database exports it, and for shards it is joined as the export is opened.
	exportStored exportRule = "stored"
	exportNever  exportRule = "never"
)

// relationRead allows for "main.", without which a view in the schema internal would read the table of the same name.
var relationRead = regexp.MustCompile(`\b(?:FROM|JOIN)\s+(?:main\.)?([\w.]+)`)

// views lists every view, each after those that it reads.
var views = sync.OnceValue(func() (ordered []*view) {
	parsed := map[string]*view{}
	var parse func(name string) *view
	parse = func(name string) *view {
		source, err := viewFiles.ReadFile("views/" + name + ".sql")
		if err != nil || parsed[name] != nil {
			return parsed[name]
		}
		v := &view{name: name, source: strings.ReplaceAll(string(source), "$tools", toolRows()), meanings: map[string]string{}}
		parsed[name] = v
		for _, match := range relationRead.FindAllStringSubmatch(v.source, -1) {
			if read := parse(match[1]); read != nil {
				maps.Copy(v.meanings, read.meanings)
			}
		}
		maps.Copy(v.meanings, meaningsIn(v.source, "-- "))
		v.about, v.day, v.export = v.comment("-- "), v.comment("-- @day "), exportRule(v.comment("-- @export "))
		v.takes, v.computed = v.comment("-- @takes "), v.comment("-- @computed ")
		v.files = v.comment("-- @files ")
		ordered = append(ordered, v)
		return v
	}
	files, _ := fs.Glob(viewFiles, "views/*.sql") // the pattern is valid
	for _, file := range files {
		parse(strings.TrimSuffix(path.Base(file), ".sql"))
	}
	return ordered
})

// comment returns the rest of the first line that has a prefix.
func (v *view) comment(prefix string) string {
	_, rest, _ := strings.Cut("\n"+v.source, "\n"+prefix)
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

// query is the view's SELECT statement.
func (v *view) query() string { return strings.TrimRight(v.source, "; \n") }

// definition creates the view with a query in the place of its own.
func (v *view) definition(query string) string {
	if v.takes != "" {
		return fmt.Sprintf("CREATE OR REPLACE MACRO %s(%s) AS TABLE\n%s\n;\n", v.name, v.takes, query)
	}
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s AS\n%s\n;\n", v.name, query)
}

// meaningsIn reads the lines of the form "column: meaning" that have a prefix.
func meaningsIn(text, prefix string) map[string]string {
	meanings := map[string]string{}
	for line := range strings.Lines(text) {
		if entry, ok := strings.CutPrefix(line, prefix); ok {
			column, meaning, _ := strings.Cut(strings.TrimSpace(entry), ": ")
			meanings[column] = meaning
		}
	}
	return meanings
}
