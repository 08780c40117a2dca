package analyze

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

var views = []string{"full", "no-managed-fields", "request", "metadata"}

// busiest returns a few objects of each recording, of different resources, with long histories.
func busiest(t testing.TB, view string) []Job {
	var chosen []Job
	for _, name := range []string{"incidents", "churn"} {
		jobs := jobsOf(loadRecording(t, name).view(view))
		slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(len(b.Observations), len(a.Observations)) })
		seen := map[string]bool{}
		for _, job := range jobs {
			if len(seen) < 6 && !seen[job.Object.Resource] && job.Object.Name != "" && job.Object.HasHistory() {
				seen[job.Object.Resource], chosen = true, append(chosen, job)
			}
		}
	}
	return chosen
}

// requireSame compares rows as printed, since a time that went through JSON has another representation.
func requireSame(t *testing.T, what string, want, got *History) {
	t.Helper()
	rowsOf := func(history *History) []string {
		var rows []string
		for field, table := range reflect.ValueOf(*history).Fields() {
			for i := range table.Len() {
				if field.Name != "Checkpoints" {
					rows = append(rows, string(marshal(t, table.Index(i).Interface())))
				}
			}
		}
		return rows
	}
	wanted, given := rowsOf(want), rowsOf(got)
	for i := range min(len(wanted), len(given)) {
		if wanted[i] != given[i] {
			t.Fatalf("%s:\nwant %s\n got %s", what, wanted[i], given[i])
		}
	}
	if len(wanted) != len(given) || len(wanted) == 0 {
		t.Fatalf("%s: %d rows, want %d", what, len(given), len(wanted))
	}
}

func TestOrderAndRepetitionDoNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, view := range views {
		for _, job := range busiest(t, view) {
			want := run(t, job)
			job.Observations = slices.Concat(job.Observations, job.Observations[:random.IntN(len(job.Observations))])
			random.Shuffle(len(job.Observations), reflect.Swapper(job.Observations))
			requireSame(t, view+" "+job.Object.String(), want, run(t, job))
		}
	}
}

func TestResumingGivesTheSameRows(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	resumed := 0
	for _, view := range views {
		for _, job := range busiest(t, view) {
			want := run(t, job)
			point, err := Compact(job, job.Observations[random.IntN(len(job.Observations))].Received)
			must(t, err)
			checkpoints := want.Checkpoints
			if point != nil {
				checkpoints = append(checkpoints, point.Checkpoint)
			}
			for _, checkpoint := range checkpoints {
				rest := job
				rest.Resume = &checkpoint
				rest.Observations = slices.DeleteFunc(slices.Clone(job.Observations), func(o Observation) bool { return !o.Received.After(checkpoint.Cut) })
				var got History
				appendRows(&got, want, checkpoint.Seq)
				appendRows(&got, run(t, rest), model.AtEnd)
				requireSame(t, fmt.Sprintf("%s %s from %d", view, job.Object, checkpoint.Seq), want, &got)
				resumed++
			}
		}
	}
	if resumed < 40 {
		t.Errorf("resumed only %d times", resumed)
	}
}

// Whatever is taken from a log, a row that says observed or names a user must agree with the whole log.
func TestLosingEvidenceNeverMakesAFalseObservation(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	losses := []func(Observation) Observation{withoutManagedFields, requestOnly, metadataOnly}
	checked := 0
	for _, job := range busiest(t, "full") {
		truth := observedClaims(run(t, job), false)
		for round := range 6 {
			poorer := job
			poorer.Observations = slices.Clone(job.Observations)
			for i, o := range poorer.Observations {
				if random.IntN(4) == 0 {
					poorer.Observations[i] = losses[random.IntN(len(losses))](o)
				}
			}
			for claim := range observedClaims(run(t, poorer), true) {
				if checked++; !truth[claim] {
					t.Errorf("%s, round %d: false: %s", job.Object, round, claim)
				}
			}
		}
	}
	if checked < 1000 {
		t.Errorf("checked only %d rows", checked)
	}
}

// A write that is missing from the log may have set a value that the next one also sent. Nothing else may be charged to that one.
func TestMissingWritesAreNotChargedToOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	checked := 0
	for _, job := range busiest(t, "full") {
		whole, made := run(t, job), map[string]bool{}
		for _, c := range whole.Changes {
			made[whole.Steps[c.Seq-1].AuditID+string(c.Path)] = true
		}
		requests := map[string]*Observation{}
		for i, o := range job.Observations {
			requests[o.AuditID] = &job.Observations[i]
		}
		lost := map[string]bool{}
		for _, step := range whole.Steps {
			lost[step.AuditID] = random.IntN(8) == 0
		}
		job.Observations = slices.DeleteFunc(slices.Clone(job.Observations), func(o Observation) bool { return lost[o.AuditID] })
		history := run(t, job)
		kind := kindOf(t, job)
		for _, c := range history.Changes {
			step := history.Steps[c.Seq-1]
			if step.Kind != model.StepWrite || c.Op == model.OpBaseline || c.New == model.Absent || c.Origin != model.OriginRequest || step.Method == model.MethodJSONPatch {
				continue
			}
			if checked++; !made[step.AuditID+string(c.Path)] && step.Subresource != "scale" && !kind.Has(requests[step.AuditID].Request, c.Path) {
				t.Errorf("%s: %s is charged to %s, which did not send it", job.Object, c.Path, step.AuditID)
			}
		}
	}
	if checked < 500 {
		t.Errorf("checked only %d changes", checked)
	}
}

// observedClaims spells out what a history says of its writes.
func observedClaims(history *History, onlyObserved bool) map[string]bool {
	writes := map[int]string{}
	for _, step := range history.Steps {
		if step.Kind == model.StepWrite {
			writes[step.Seq] = step.AuditID
		}
	}
	claims := map[string]bool{}
	claim := func(seq int, grade model.Evidence, words ...string) {
		if writes[seq] != "" && (grade == model.Observed || !onlyObserved) {
			claims[writes[seq]+" "+strings.Join(words, " ")] = true
		}
	}
	for _, c := range history.Changes {
		if c.Op != model.OpBaseline && c.Old != "{}" && c.New != "{}" && !strings.HasPrefix(string(c.Old+c.New), `"secret#`) {
			claim(c.Seq, c.Evidence, c.Path.String(), string(c.Old), "becomes", string(c.New))
		}
	}
	for _, span := range history.Spans {
		if span.Username != "" {
			claim(span.FromSeq, span.Evidence, span.Username, "as", span.Manager, "gains", span.Path.String())
		}
	}
	return claims
}

// A body is whatever JSON a client sent. None may stop the analysis, or make rows that cannot be stored.
func FuzzBodies(f *testing.F) {
	jobs := slices.Concat(busiest(f, "full"), busiest(f, "request"))
	for seed := range uint64(40) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 4))
		job := jobs[random.IntN(len(jobs))]
		job.Observations = slices.Clone(job.Observations[:min(40, len(job.Observations))])
		if random.IntN(2) == 0 {
			job.Definition = nil
		}
		job.Observations = slices.DeleteFunc(job.Observations, func(Observation) bool { return random.IntN(8) == 0 })
		for i := range job.Observations {
			o := &job.Observations[i]
			o.Request, o.Response = damage(t, random, o.Request), damage(t, random, o.Response)
			o.QueryLost = seed%5 == 0
		}
		history, rows := run(t, job), map[string]bool{}
		unique := func(parts ...any) {
			if row := fmt.Sprint(parts...); rows[row] {
				t.Errorf("repeated: %s", row)
			} else {
				rows[row] = true
			}
		}
		for _, c := range history.Changes {
			unique(c.Seq, c.Path)
			marshal(t, c)
		}
		for _, span := range history.Spans {
			unique(span.FromSeq, span.Path, span.ManagerKey)
		}
		for _, finding := range history.Findings {
			unique(finding.ID)
			marshal(t, finding)
		}
		state, err := StateAt(job, job.Observations[0].Received.AddDate(1, 0, 0))
		must(t, err)
		marshal(t, state)
	})
}
