package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Definition is a CustomResourceDefinition over time. It is safe for concurrent use.
type Definition struct {
	revisions []*revision
	names     model.ResourceNames
	// deletions are the requests that deleted the CRD, and with it all its objects.
	deletions []Observation
}

type revision struct {
	// from is zero for the first revision, which also stands for the time before it.
	from time.Time
	spec model.Value
	hash uint64

	mutex sync.Mutex
	kinds map[string]*object.Kind
}

// Define reads the observations of one CRD. It returns nil if they show neither its schema nor its deletion.
func Define(observations []Observation) *Definition {
	var d Definition
	spec := model.Absent
	for at, o := range timeline.Stored(observations) {
		if o.Verb == model.VerbDelete || o.Verb == model.VerbDeleteCollection {
			d.deletions = append(d.deletions, asSweep(*o))
		}
		sent := object.Field(cmp.Or(o.Response, o.Request), "spec")
		switch versions := object.Field(sent, "versions"); {
		case versions == model.Absent:
			continue
		case object.Field(sent, "group") != model.Absent:
			spec = sent
		case spec != model.Absent:
			spec = object.WithMember(spec, "versions", versions) // a patch replaces the list whole
		default:
			continue
		}
		d.add(spec, at)
	}
	if len(d.revisions)+len(d.deletions) == 0 {
		return nil
	}
	names := gjson.Get(string(spec), "names")
	d.names = model.ResourceNames{
		Group: object.Text(spec, "group"), Kind: names.Get("kind").Str, Plural: names.Get("plural").Str,
		Singular: names.Get("singular").Str,
	}
	for _, short := range names.Get("shortNames").Array() {
		d.names.ShortNames = append(d.names.ShortNames, short.Str)
	}
	return &d
}

// asSweep makes the delete of a CRD a delete of all its objects, which the API server carries out without any request.
func asSweep(deletion Observation) Observation {
	deletion.Kind, deletion.Verb, deletion.Version = model.Request, model.VerbDeleteCollection, ""
	deletion.Bodies, deletion.UID, deletion.ResourceVersion, deletion.Removed = model.Bodies{}, "", 0, false
	deletion.OfDefinition = true
	return deletion
}

// sweepsOf returns the CRD's deletions as evidence about one of its objects, as far as a checkpoint does not cover them.
func (d *Definition) sweepsOf(member Object, resume *Checkpoint) (sweeps []Observation) {
	for _, deletion := range d.deletions {
		if member.Name != "" && (resume == nil || deletion.Received.After(resume.Cut)) {
			deletion.Object = member.Collection()
			sweeps = append(sweeps, deletion)
		}
	}
	return sweeps
}

// sameSchemas compares all in two specs of a CRD that bears on its objects' fields.
func sameSchemas(a, b model.Value) bool {
	return object.Equal(object.Field(a, "versions"), object.Field(b, "versions")) && convertsByWebhook(a) == convertsByWebhook(b)
}

func convertsByWebhook(spec model.Value) bool {
	return object.Text(spec, "conversion", "strategy") == "Webhook"
}

func (d *Definition) add(spec model.Value, at time.Time) {
	if len(d.revisions) == 0 {
		at = time.Time{}
	} else if sameSchemas(d.revisions[len(d.revisions)-1].spec, spec) {
		return
	}
	hash := xxhash.Sum64String(string(object.Field(spec, "versions")) + strconv.FormatBool(convertsByWebhook(spec)))
	d.revisions = append(d.revisions, &revision{
		from: at, spec: model.Value(strings.Clone(string(spec))), hash: hash, kinds: map[string]*object.Kind{},
	})
}

// Names returns the names that the CRD gives its objects.
func (d *Definition) Names() model.ResourceNames { return d.names }

// Digest describes the definition, for DivergesAt.
func (d *Definition) Digest() string {
	if d == nil {
		return ""
	}
	events := map[int64]string{}
	for _, r := range d.revisions {
		events[r.from.UnixMicro()] = strconv.FormatUint(r.hash, 16)
	}
	for _, deletion := range d.deletions {
		events[deletion.Received.UnixMicro()] += "deleted"
	}
	var parts []string
	for _, micros := range slices.Sorted(maps.Keys(events)) {
		parts = append(parts, fmt.Sprintf("%d:%s", micros, events[micros]))
	}
	return strings.Join(parts, " ")
}

// DivergesAt compares the definition with the one that digest describes; "" describes none.
// If they differ, the history of its objects must be derived again from the time returned.
func (d *Definition) DivergesAt(digest string) (from time.Time, diverges bool) {
	ours, theirs := strings.Fields(d.Digest()), strings.Fields(digest)
	for len(ours) > 0 && len(theirs) > 0 && ours[0] == theirs[0] {
		ours, theirs = ours[1:], theirs[1:]
	}
	for _, rest := range [][]string{ours, theirs} {
		if len(rest) == 0 {
			continue
		}
		micros, _, _ := strings.Cut(rest[0], ":")
		n, err := strconv.ParseInt(micros, 10, 64)
		if err != nil {
			return time.Time{}, true
		}
		at := time.UnixMicro(n).UTC()
		if !diverges || at.Before(from) {
			from, diverges = at, true
		}
	}
	return from, diverges
}

func (d *Definition) kind(version string, at time.Time) *object.Kind {
	current := d.revisions[0]
	for _, r := range d.revisions {
		if !r.from.After(at) {
			current = r
		}
	}
	current.mutex.Lock()
	defer current.mutex.Unlock()
	kind, built := current.kinds[version]
	if !built {
		read := object.FromChangedCRD
		if current == d.revisions[0] {
			read = object.FromCRD
		}
		kind = read(current.spec, version)
		current.kinds[version] = kind
	}
	return kind
}
