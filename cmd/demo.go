package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/fixtures"
	"github.com/fieldtrail/fieldtrail/internal/atomicfile"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/postmortem"
)

// The demo's namespace, and the files in its folder.
const (
	demoNamespace = "chat"
	demoManifest  = "indexer.yaml"
	demoPage      = "postmortem.html"

	outageDB, beforeDB, incidentsDB   = "outage.duckdb", "before.duckdb", "demo.duckdb"
	beforeLog, afterLog, incidentsLog = "before.jsonl.gz", "after.jsonl.gz", "demo-audit.jsonl.gz"
)

// demo is the app, at work in a folder of its own.
type demo struct {
	*app
	dir string
}

func (a *app) demoCommand() *cobra.Command {
	d := demo{app: a}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Try fieldtrail on an outage recorded on a real control plane",
		Long: `Tell an outage that was recorded on a real control plane: the damage, its cause, the fix, and the check
that would have stopped it. It needs no cluster, and touches nothing outside its own folder. There it leaves
a postmortem page and three databases: the outage, the moment before it, and 28 other incidents.`,
		Example: `  fieldtrail demo
  fieldtrail demo --dir /tmp/fieldtrail-demo`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if slices.ContainsFunc([]string{"db", "server", "cluster"}, command.Flags().Changed) {
				return usagef("the demo keeps to databases of its own; choose their folder with --dir")
			}
			a.server = ""
			return d.run(command.Context())
		},
	}
	command.Flags().StringVar(&d.dir, "dir", "fieldtrail-demo", "`folder` for the logs, the databases and the page")
	return command
}

func (d demo) path(name string) string { return filepath.Join(d.dir, name) }

func (d demo) run(ctx context.Context) error {
	if err := d.unpack(); err != nil {
		return err
	}
	for _, load := range [][]string{{incidentsDB, incidentsLog}, {beforeDB, beforeLog}, {outageDB, beforeLog, afterLog}} {
		if err := d.load(ctx, load[0], load[1:]); err != nil {
			return err
		}
	}
	var cause query.Finding
	err := d.ask(ctx, func(source query.Source) (err error) {
		cause, err = d.tell(ctx, source)
		return err
	})
	if err != nil {
		return err
	}
	d.chapter("Check", "Run before that release, `fieldtrail check` would have said:")
	d.db, d.now = d.path(beforeDB), func() time.Time { return cause.At }
	check := checkOptions{files: []string{d.path(demoManifest)}, format: outputTable}
	check.Namespace = demoNamespace
	if err := d.check(ctx, check); err != nil {
		return err
	}
	d.suggest(cause)
	return nil
}

// unpack writes the logs to files, so that the lines that answers cite can be looked up.
func (d demo) unpack() error {
	if err := os.MkdirAll(d.dir, 0o777); err != nil {
		return fmt.Errorf("cannot make the demo's folder: %w; choose another with --dir", err)
	}
	err := atomicfile.Write(d.path(incidentsLog), 0o666, func(w io.Writer) error {
		_, err := io.Copy(w, fixtures.Incidents())
		return err
	})
	for _, name := range []string{beforeLog, afterLog, demoManifest} {
		if err != nil {
			break
		}
		err = atomicfile.Write(d.path(name), 0o666, func(w io.Writer) error {
			content, readErr := fs.ReadFile(fixtures.Outage(), name)
			_, err := w.Write(content)
			return errors.Join(readErr, err)
		})
	}
	return err
}

// load ingests logs into a database, which the app then asks.
func (d demo) load(ctx context.Context, db string, logs []string) error {
	d.db = d.path(db)
	var o ingestOptions
	for _, log := range logs {
		o.paths = append(o.paths, d.path(log))
	}
	quiet := &progress{} // a load takes about a second
	return d.write(ctx, writerOptions{create: true}, func(_ *store.Store, p *database.Pipeline) error {
		if err := d.read(ctx, p, o, quiet); err != nil {
			return err
		}
		if err := p.Flush(ctx); err != nil {
			return err
		}
		return p.Analyze(ctx)
	})
}

func (d demo) chapter(title, text string) {
	d.out.Paragraph(d.out.Paint(prose.StyleStrong, fmt.Sprintf("%-8s", title)), prose.StylePlain, text)
}

// tell gives the outage, its cause and the fix, and writes the page.
func (d demo) tell(ctx context.Context, source query.Source) (cause query.Finding, err error) {
	filter := query.Filter{Namespace: demoNamespace}
	report, err := postmortem.Build(ctx, source, filter)
	if err != nil {
		return cause, err
	}
	findings, err := query.Findings(ctx, source, filter)
	if err != nil {
		return cause, err
	}
	story := report.Story()
	if len(findings) == 0 || len(story) < 2 {
		return cause, fmt.Errorf("%s is not the demo's database; choose an empty folder with --dir", d.db)
	}
	cause = findings[0].Finding
	fixes, err := query.Fixes(ctx, source, cause)
	if err != nil {
		return cause, err
	}
	d.chapter("Outage", story[0])
	d.chapter("Why", story[1])
	d.chapter("Fix", fixes[0].Title)
	for _, step := range fixes[0].Steps {
		if text := step.Text(); text != "" {
			d.chapter("", text)
		}
	}
	return cause, d.writeDocument(destination{format: reports.FormatHTML, file: d.path(demoPage)}, report.Write)
}

func (d demo) suggest(cause query.Finding) {
	fmt.Fprintf(d.out, "\nThe postmortem as a page to open in a browser: %s\nTry next:\n", d.out.Paint(prose.StyleCode, d.path(demoPage)))
	stories := fixtures.DemoStories()
	veto := stories[len(stories)-1]
	for _, args := range [][]string{
		{"report", "postmortem", "-n", demoNamespace, "--db", d.path(outageDB)},
		{"fix", cause.FindingID[:8], "--db", d.path(outageDB)},
		{"why", veto.Type + "/" + veto.Name, veto.Field, "-n", veto.Namespace, "--db", d.path(incidentsDB)},
		{"report", "contested", "--db", d.path(incidentsDB)},
	} {
		fmt.Fprintln(d.out, "  "+d.out.Paint(prose.StyleCode, spell.ShellLine(slices.Concat(os.Args[:1], args)...)))
	}
}
