// Package spell spells what every output shows, so that a user, a time or a
// count reads the same in a terminal, a document and a message.
package spell

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Count spells a number of things that have a regular plural.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return strconv.Itoa(n) + " " + thing + "s"
}

// Times spells how often something happened.
func Times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return Count(n, "time")
}

// User drops what every service account's name starts with. What is left is still
// a part of the full name, so that a search for it finds the user.
func User(username string) string {
	if name, account, ok := strings.Cut(username, "system:serviceaccount:"); ok && (name == "" || strings.HasSuffix(name, " as ")) {
		return name + strings.TrimPrefix(account, "kube-system:")
	}
	return username
}

// Rollout says how a rollout went; it is empty if there was none.
func Rollout(outcome model.RolloutOutcome) string {
	return map[model.RolloutOutcome]string{
		model.RolloutConverged:  "set off a rollout, which converged",
		model.RolloutSuperseded: "set off a rollout, which was superseded before it converged",
		model.RolloutStalled:    "set off a rollout, which stalled",
		model.RolloutUnfinished: "set off a rollout, which had not converged when last seen",
		model.RolloutUnknown:    "set off a rollout; no status was seen afterwards",
	}[outcome]
}

var shellSafe = regexp.MustCompile(`^[\w./:@=+-]+$`)

// ShellLine spells a command for a POSIX shell, on one line whatever its arguments hold.
func ShellLine(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = shellWord(arg)
	}
	return strings.Join(quoted, " ")
}

func shellWord(arg string) string {
	switch {
	case shellSafe.MatchString(arg):
		return arg
	case Sanitize(arg) == arg:
		return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	// Only between $' and ' does a shell read escapes, and so take a control character that is not printed as one.
	var escaped strings.Builder
	for _, b := range []byte(arg) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return "$'" + escaped.String() + "'"
}
