package analyze

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// recording is one folder of fixtures/recordings.
type recording struct {
	log, before, after []Observation
	truth              map[Object][]revisionSeen
	Snapshots          struct{ Before, After time.Time }
	Scenarios          []scenario
}

// revisionSeen is an event of the watch that ran beside the recording.
type revisionSeen struct {
	Resource, Type string
	Object         model.Value
}

type scenario struct {
	Namespace              string
	Quiet                  bool
	Must, Never, Contested []expectation
}

var secretKey = []byte("test")

var loadedRecordings = map[string]*recording{}

func loadRecording(t testing.TB, name string) *recording {
	t.Helper()
	if r := loadedRecordings[name]; r != nil {
		return r
	}
	dir := name
	if !filepath.IsAbs(name) {
		dir = filepath.Join("..", "fixtures", "recordings", name)
	}
	r := &recording{truth: map[Object][]revisionSeen{}}
	expected, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	must(t, err)
	must(t, json.Unmarshal(expected, r))
	read := func(file string, at time.Time) (all []Observation) {
		options := ingest.Options{SecretKey: secretKey, TakenAt: at}
		must(t, ingest.Read(t.Context(), []string{filepath.Join(dir, file)}, options, func(batch ingest.Batch) error {
			all = append(all, batch.Observations...)
			return nil
		}))
		return all
	}
	r.log, r.before, r.after = read("audit.jsonl.gz", time.Time{}), read("before.yaml", r.Snapshots.Before), read("after.yaml", r.Snapshots.After)

	file, err := os.Open(filepath.Join(dir, "truth.jsonl.gz"))
	must(t, err)
	defer file.Close()
	lines, err := gzip.NewReader(file)
	must(t, err)
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var seen revisionSeen
		must(t, decoder.Decode(&seen))
		id := Object{Resource: seen.Resource, Namespace: object.Text(seen.Object, "metadata", "namespace"), Name: object.Text(seen.Object, "metadata", "name")}
		if group, _, grouped := strings.Cut(object.Text(seen.Object, "apiVersion"), "/"); grouped {
			id.Group = group
		}
		if !strings.HasPrefix(id.Namespace, "kube-") {
			r.truth[id] = append(r.truth[id], seen)
		}
	}
	loadedRecordings[name] = r
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withoutManagedFields(o Observation) Observation {
	if o.Response = object.Split(o.Response).Body; o.Verb != model.VerbPatch {
		o.Request = object.Split(o.Request).Body
	}
	return o
}

func requestOnly(o Observation) Observation {
	if o.Verb == model.VerbCreate && o.Subresource == "" && o.Request != model.Absent && object.Text(o.Request, "metadata", "name") == "" {
		o.Object = o.Object.Collection() // only the response tells a generated name
	}
	if o.Response != model.Absent {
		o.Response, o.ResourceVersion, o.UID = model.Absent, 0, ""
	}
	o.Level = "Request"
	return o
}

func metadataOnly(o Observation) Observation {
	o = requestOnly(o)
	o.Request, o.Level, o.Webhooks = model.Absent, "Metadata", slices.Clone(o.Webhooks)
	for i := range o.Webhooks {
		o.Webhooks[i].Patch = model.Absent
	}
	return o
}

// withoutQuery loses what Cloud Logging does: the query string, the level, and the body of a JSON patch.
func withoutQuery(o Observation) Observation {
	o.QueryLost, o.FieldManager, o.Force, o.Strict, o.Level = true, "", nil, false, ""
	if strings.HasPrefix(string(o.Request), "[") {
		o.Request = model.Absent
	}
	if o.Succeeded() {
		o.Code = 200
	}
	return o
}

// view returns the evidence that a poorer audit policy would have left of the recording.
func (r *recording) view(name string) []Observation {
	var kept []Observation
	for _, o := range r.log {
		builtIn := !strings.Contains(o.Object.Group, ".") || strings.HasSuffix(o.Object.Group, ".k8s.io")
		switch {
		case name == "late-start" && o.Received.Before(r.Snapshots.Before):
			continue
		case name == "no-managed-fields" || name == "late-start":
			o = withoutManagedFields(o)
		case name == "request":
			o = requestOnly(o)
		case name == "metadata" || (name == "managed" || name == "gke") && (!builtIn || o.Object.IsSecret() || o.Object.Resource == "configmaps"):
			o = metadataOnly(o)
		}
		if name == "gke" {
			o = withoutQuery(o)
		}
		if o.Kind != model.Member || o.Response != model.Absent {
			kept = append(kept, o)
		}
	}
	switch name {
	case "late-start":
		return append(kept, r.before...)
	case "managed", "gke", "metadata":
		return slices.Concat(kept, r.before, r.after)
	}
	return kept
}

// jobsOf groups evidence by object, as the pipeline does.
func jobsOf(observations []Observation) []Job {
	byObject := map[Object][]Observation{}
	for _, o := range observations {
		byObject[o.Object] = append(byObject[o.Object], o)
	}
	definitions := map[string]*Definition{}
	for id, own := range byObject {
		if id.IsCRD() {
			definitions[id.Name] = Define(own)
		}
	}
	var jobs []Job
	for _, id := range slices.SortedFunc(maps.Keys(byObject), func(a, b Object) int { return cmp.Compare(a.ID(), b.ID()) }) {
		job := Job{Object: id, SecretKey: secretKey, Observations: byObject[id], Definition: definitions[id.Resource+"."+id.Group]}
		for _, o := range byObject[id.Collection()] {
			if id.Name != "" && o.Sweeps() {
				job.Observations = append(job.Observations, o)
			}
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func run(t testing.TB, job Job) *History {
	t.Helper()
	var all History
	must(t, Run(job, func(piece *History) error {
		appendRows(&all, piece, model.AtEnd)
		return nil
	}))
	return &all
}

// appendRows adds the rows that had been emitted by the step given.
func appendRows(all, piece *History, seq int) {
	all.Steps = appendUntil(all.Steps, piece.Steps, seq, func(row model.Step) int { return row.Seq })
	all.Changes = appendUntil(all.Changes, piece.Changes, seq, func(row model.Change) int { return row.EmittedAt })
	all.Spans = appendUntil(all.Spans, piece.Spans, seq, func(row model.Span) int { return row.EmittedAt })
	all.Findings = appendUntil(all.Findings, piece.Findings, seq, func(row model.Finding) int { return row.EmittedAt })
	all.Comebacks = appendUntil(all.Comebacks, piece.Comebacks, seq, func(row model.Reapply) int { return row.EmittedAt })
	all.ThreadStates = appendUntil(all.ThreadStates, piece.ThreadStates, seq, func(row model.ThreadState) int { return row.EmittedAt })
	all.Rollouts = appendUntil(all.Rollouts, piece.Rollouts, seq, func(row model.Rollout) int { return row.EmittedAt })
	all.Runs = appendUntil(all.Runs, piece.Runs, seq, func(row model.Run) int { return row.EmittedAt })
	all.ToolWrites = appendUntil(all.ToolWrites, piece.ToolWrites, seq, func(row model.ToolWrite) int { return row.EmittedAt })
	all.Facts = appendUntil(all.Facts, piece.Facts, seq, func(row model.Fact) int { return row.EmittedAt })
	all.Intents = appendUntil(all.Intents, piece.Intents, seq, func(model.Intent) int { return model.AtEnd })
	all.UnknownIntents = appendUntil(all.UnknownIntents, piece.UnknownIntents, seq, func(model.UnknownIntent) int { return model.AtEnd })
	all.DeploySettings = appendUntil(all.DeploySettings, piece.DeploySettings, seq, func(model.DeploySettings) int { return model.AtEnd })
	all.Checkpoints = appendUntil(all.Checkpoints, piece.Checkpoints, seq, func(row Checkpoint) int { return row.Seq })
}

func appendUntil[Row any](all, rows []Row, seq int, emittedAt func(Row) int) []Row {
	for _, row := range rows {
		if emittedAt(row) <= seq {
			all = append(all, row)
		}
	}
	return all
}
