package cmd

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
)

// app is what every command shares: the process's surroundings and the global flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
	now            func() time.Time
	// out is stdout, for text that people read.
	out reports.Terminal

	db, server, cluster, zone string
	// flags are those of the command that runs.
	flags  *pflag.FlagSet
	memory memoryLimit
	// failOn is empty unless the command is a gate.
	failOn model.Severity
	// shortfalls are those that stood when the question began.
	shortfalls []model.Shortfall
	// asPlugin is set when kubectl runs the binary, as kubectl-fieldtrail.
	asPlugin bool
	// live is set while db holds only what was just read from a cluster.
	live bool
	// opened, if set, is asked in the place of db, and stays open.
	opened query.Source
}

// notef writes one line of diagnostics to stderr. Its arguments may come from a log.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, spell.Sanitize(fmt.Sprintf(format, args...)))
}

// sayf writes a remark on an answer to stderr, wrapped to the terminal.
func (a *app) sayf(format string, args ...any) {
	a.terminal(a.stderr).Paragraph("", prose.StylePlain, fmt.Sprintf(format, args...))
}

// suggest spells a further command, with the database, place and period of this one.
func (a *app) suggest(args ...string) string {
	return a.suggestWith(args, "namespace", "since", "until", "around")
}

// suggestWith spells a further command, with the global flags of this one and some others.
func (a *app) suggestWith(args []string, flags ...string) string {
	for _, name := range append(flags, "tz", "cluster", "db", "server") {
		if flag := a.flags.Lookup(name); flag != nil && flag.Changed {
			args = append(args, strings.Replace("--"+name, "--namespace", "-n", 1), flag.Value.String())
		}
	}
	return "`fieldtrail " + spell.ShellLine(args...) + "`"
}

// terminal works out how text written to w should be laid out.
func (a *app) terminal(w io.Writer) reports.Terminal {
	t := reports.Terminal{Writer: w}
	if file, ok := w.(*os.File); ok && isTerminal(file) {
		t.Color = a.getenv("NO_COLOR") == "" && a.getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			t.Width = width
		}
	}
	if width, err := strconv.Atoi(a.getenv("FIELDTRAIL_WIDTH")); err == nil && width >= 0 {
		t.Width = width
	}
	return t
}

// isTerminal reports whether a person is at the other end of stdin or stderr.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// checkedWriter remembers the first failed write, so that a full disk fails the
// command although renderers do not check each line. A closed pipe never gets
// here: it ends the process quietly with SIGPIPE.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.Writer.Write(p)
	}
	return n, w.err
}
