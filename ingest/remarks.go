package ingest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// maxAlike is how many files are named in remarks of one sort.
const maxAlike = 5

// remarks gathers the notes for the user, so that a folder of a thousand files
// does not give a thousand alike.
type remarks struct {
	topics  []string
	byTopic map[string][]string
	foreign int
}

func (r *remarks) add(topic, note string) {
	if r.byTopic == nil {
		r.byTopic = map[string][]string{}
	}
	if r.byTopic[topic] == nil {
		r.topics = append(r.topics, topic)
	}
	alike := r.byTopic[topic]
	if len(alike) == 0 || alike[len(alike)-1] != note {
		r.byTopic[topic] = append(alike, note)
	}
}

func (r *remarks) notes() (notes []string) {
	for _, topic := range r.topics {
		alike := r.byTopic[topic]
		notes = append(notes, alike[:min(len(alike), maxAlike)]...)
		if len(alike) > maxAlike {
			notes = append(notes, fmt.Sprintf("The like holds for %s.", spell.Count(len(alike)-maxAlike, "more file")))
		}
	}
	if r.foreign > 0 {
		notes = append(notes, fmt.Sprintf("Ignored %s from other logs than the audit log.", spell.Count(r.foreign, "record")))
	}
	return notes
}

func (r *remarks) onFile(f *fileState, takenAt time.Time) {
	r.foreign += f.foreign
	for _, warning := range f.warnings {
		r.add(warning, f.name+" "+warning+".")
	}
	// A few objects, such as those that the server makes itself, never have managedFields.
	if f.objects > 0 && f.unmanaged == f.objects {
		r.add("unmanaged", f.name+" has no managedFields, so it shows values but not their owners; "+
			"take it again with kubectl get --show-managed-fields.")
	}
	if !takenAt.IsZero() && f.newest.After(takenAt.Add(time.Minute)) {
		r.add("early", fmt.Sprintf("%s holds a change made at %s, after it is said to have been taken; check --at and its time zone.",
			f.name, f.newest.Format(time.RFC3339)))
	}
	if f.dropped > 0 {
		r.add("dropped", fmt.Sprintf("%s begins with so much that is not a log that %s went unlisted.", f.name,
			spell.Count(f.dropped, "reject")))
	}
}

func (r *remarks) onStrays(strays []string) {
	for _, stray := range strays {
		r.add("stray", "Nothing to read: "+stray+".")
	}
}

func (r *remarks) onGuesses(resources []string) {
	if len(resources) > 0 {
		r.add("guessed", fmt.Sprintf("Guessed the resource names %s from their kinds; "+
			"ingest the CRDs too (kubectl get crd -o yaml) to be sure.",
			abridge(resources, ", ")))
	}
}

func abridge(items []string, separator string) string {
	if len(items) > maxAlike {
		items = append(slices.Clone(items[:maxAlike]), fmt.Sprintf("and %d more", len(items)-maxAlike))
	}
	return strings.Join(items, separator)
}

func (c *collector) nothingFound(where string) error {
	found := where + " holds no files"
	if len(c.strays) > 0 {
		found = abridge(c.strays, "; ")
	}
	return fmt.Errorf("%w: %s. Give an audit log, or the output of kubectl get -o yaml --show-managed-fields", ErrNothingFound, found)
}

// commonestReason is why most of a file's records were rejected, if any were.
func (f *fileState) commonestReason() (commonest reject.Reason) {
	for _, reason := range slices.Sorted(maps.Keys(f.reasons)) {
		if f.reasons[reason] > f.reasons[commonest] {
			commonest = reason
		}
	}
	return commonest
}

// isDamaged tells a log of which nothing could be read from a file about something else.
func (f *fileState) isDamaged() bool {
	return f.commonestReason().IsDamage() || f.reasons[reject.Compression] > 0 || f.named && f.reasons[reject.InvalidYAML] > 0
}

// appearance says what a file without events or objects looked like, quoting none of it.
func (f *fileState) appearance(format string) string {
	switch reason := f.commonestReason(); {
	case f.unreadable != "":
		return f.unreadable
	case f.extent.partial != "":
		return "has no events, since " + f.extent.partial
	case f.binary != "":
		return "looks like " + f.binary
	case f.foreign > f.reasons[reason]:
		return fmt.Sprintf("holds %s from another log than the audit log", spell.Count(f.foreign, "record"))
	case reason == "" && f.emptyLists > 0:
		return "holds an empty list"
	case reason == "":
		return "is empty"
	case format != "" && !reason.IsDamage():
		return "does not look like the format " + format
	case reason == reject.Text:
		return "looks like plain text"
	case reason == reject.Unrecognised:
		return "looks like JSON or YAML about something else"
	case reason == reject.Manifest:
		return "looks like manifests, which lack the uid and resourceVersion of stored objects"
	default:
		return fmt.Sprintf("has %s that cannot be read (%s)", spell.Count(f.reasons[reason], "record"), reason)
	}
}
