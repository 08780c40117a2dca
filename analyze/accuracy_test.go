package analyze

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

var extraRecording = flag.String("recording", "", "score the recording in this absolute `folder` in place of the project's own")

// tally counts what was checked, and keeps what was wrong.
type tally struct {
	checked int
	wrong   []string
}

func (t *tally) check(right bool, format string, args ...any) {
	t.checked++
	if !right {
		t.wrong = append(t.wrong, fmt.Sprintf(format, args...))
	}
}

func (t *tally) percent() float64 {
	return math.Floor(1000*(1-float64(len(t.wrong))/float64(max(t.checked, 1)))) / 10
}

// score holds the figures that docs/evidence.md defines.
type score struct{ owners, values, honest, named, notMisnamed, found, calm tally }

// TestAccuracy holds each view of each recording against the watch that ran beside it. With -v it prints the figures.
func TestAccuracy(t *testing.T) {
	floors := []struct {
		view                         string
		owners, values, named, found float64
		mayMisname, noResponses      bool
	}{
		{view: "full", owners: 100, values: 100, named: 100, found: 100},
		{view: "no-managed-fields", owners: 99.9, values: 100, named: 99.9, found: 100},
		{view: "late-start", owners: 99.9, values: 100},
		{view: "request", owners: 97, values: 96, named: 98, found: 90, mayMisname: true, noResponses: true},
		{view: "managed", named: 88, found: 65},
		{view: "gke", named: 70, found: 50},
		{view: "metadata", named: 70, noResponses: true},
	}
	names := []string{"incidents", "more-incidents", "real-manifests", "churn"}
	if *extraRecording != "" {
		names = []string{*extraRecording}
	}
	for _, name := range names {
		r := loadRecording(t, name)
		for _, floor := range floors {
			if name == "more-incidents" && floor.view == "request" {
				floor.owners, floor.named = 96, 92 // one of its few objects has a generated name, which no request shows
			}
			t.Run(name+"/"+floor.view, func(t *testing.T) {
				t.Parallel()
				s := r.score(t, floor.view)
				var figures []string
				hold := func(label string, figure tally, least float64) {
					figures = append(figures, fmt.Sprintf("%s %v (n=%d)", label, figure.percent(), figure.checked))
					if figure.checked == 0 {
						t.Errorf("%s checked nothing", label)
					}
					if figure.percent() < least {
						examples := figure.wrong[:min(8, len(figure.wrong))]
						t.Errorf("%s is %v, below %v:\n%s", label, figure.percent(), least, strings.Join(examples, "\n"))
					}
				}
				if floor.owners > 0 {
					hold("owners", s.owners, floor.owners)
					hold("values", s.values, floor.values)
				}
				// Where the log has no responses, it is right that nothing is called observed.
				if !floor.noResponses || s.honest.checked > 0 {
					hold("honest", s.honest, 100)
				}
				if floor.named > 0 {
					hold("named", s.named, floor.named)
				}
				if floor.mayMisname {
					hold("not-misnamed", s.notMisnamed, 99.5)
				} else {
					hold("not-misnamed", s.notMisnamed, 100)
				}
				// The requests of churn are random, so it expects no findings and forbids none.
				if filepath.Base(name) != "churn" {
					if floor.found > 0 {
						hold("found", s.found, floor.found)
					}
					hold("calm", s.calm, 100)
				}
				t.Log("accuracy:", name, floor.view, strings.Join(figures, "  "))
			})
		}
	}
}

// TestStories holds the findings of the recordings that are about them: every incident is found, and ordinary life raises none.
func TestStories(t *testing.T) {
	for name, floors := range map[string]map[string]float64{
		"life":      {"full": 100, "no-managed-fields": 100, "managed": 83, "request": 83},
		"reported":  {"full": 100, "no-managed-fields": 100, "request": 85},
		"argo":      {"full": 100, "managed": 54},
		"flux":      {"full": 100, "managed": 72},
		"leftovers": {"full": 100, "no-managed-fields": 100, "request": 100},
	} {
		r := loadRecording(t, name)
		for view, least := range floors {
			t.Run(name+"/"+view, func(t *testing.T) {
				t.Parallel()
				s := r.score(t, view)
				if s.found.checked == 0 || s.calm.checked == 0 || s.found.percent() < least || s.calm.percent() < 100 {
					t.Errorf("found %v, calm %v:\n%s", s.found.percent(), s.calm.percent(), strings.Join(slices.Concat(s.found.wrong, s.calm.wrong), "\n"))
				}
				t.Logf("accuracy: %s %s found %v (n=%d)  calm %v (n=%d)", name, view, s.found.percent(), s.found.checked, s.calm.percent(), s.calm.checked)
			})
		}
	}
}

// A whole cluster has what the other recordings lack: lists that are emptied to null, and deletes that show no body.
func TestReplayGivesAWholeClustersOwners(t *testing.T) {
	t.Parallel()
	s := loadRecording(t, "life").score(t, "no-managed-fields")
	// The watch has owners under a Secret's stringData, which a history shows under data.
	wrong := slices.DeleteFunc(slices.Concat(s.owners.wrong, s.named.wrong), func(line string) bool { return strings.HasPrefix(line, "secrets/") })
	if s.owners.checked == 0 || len(wrong) > 0 {
		t.Errorf("of %d changes of owner:\n%s", s.owners.checked, strings.Join(wrong, "\n"))
	}
}

// located is a finding with its object.
type located struct {
	Object
	model.Finding
}

// settingsIn reads the controllers' own objects first, as a database does.
func settingsIn(t *testing.T, jobs []Job) model.AllSettings {
	var found []model.DeploySettings
	for _, job := range jobs {
		if len(tool.SettingsIn(job.Object, "{}")) > 0 {
			found = append(found, run(t, job).DeploySettings...)
		}
	}
	return model.IndexSettings(found...)
}

func (r *recording) score(t *testing.T, view string) *score {
	var s score
	var findings, contested []located
	watched := 0
	jobs := jobsOf(r.view(view))
	settings := settingsIn(t, jobs)
	for _, job := range jobs {
		job.Settings = settings
		history := run(t, job)
		if revisions := r.truth[job.Object]; revisions != nil {
			r.compare(t, &s, job, history, view)
			watched++
		}
		rounds := map[string]int{}
		count := func(cause string, path model.Path) {
			if rounds[cause+string(path)]++; rounds[cause+string(path)] == 2 {
				contested = append(contested, located{job.Object, model.Finding{Path: path, Severity: model.High}})
			}
		}
		for _, finding := range history.Findings {
			if findings = append(findings, located{job.Object, finding}); finding.Reverts && finding.Severity != model.Info {
				count("revert", finding.Path)
			}
		}
		for _, comeback := range history.Comebacks {
			count("comeback", comeback.Path)
		}
	}
	if watched < len(r.truth)/2 {
		t.Fatalf("only %d of %d watched objects have a history", watched, len(r.truth))
	}
	for _, sc := range r.Scenarios {
		sc.judge(&s, findings, contested)
	}
	return &s
}

// expectation is a pattern of findings in expected.json.
type expectation struct {
	Kind, Namespace, Name, Path, Under    *string
	Manager, Username, Mechanism, Webhook *string
	Resource, Forecast                    *string
	OtherManager                          *string        `json:"other_manager"`
	OtherUsername                         *string        `json:"other_username"`
	AtLeast                               model.Severity `json:"at_least"`
	Reverts, Atomic                       *bool
	Count                                 int
}

func fits[T comparable](want *T, got T) bool { return want == nil || *want == got }

func (e expectation) matching(rows []located) []located {
	return slices.DeleteFunc(slices.Clone(rows), func(f located) bool {
		matches := fits(e.Namespace, f.Namespace) && fits(e.Name, f.Name) && fits(e.Kind, string(f.Kind)) && fits(e.Path, f.Path.String()) &&
			(e.Under == nil || strings.HasPrefix(f.Path.String(), *e.Under)) && f.Severity.Rank() >= e.AtLeast.Rank() &&
			fits(e.Manager, f.Manager) && fits(e.Username, f.Username) && fits(e.OtherManager, f.Other.Manager) && fits(e.OtherUsername, f.Other.Username) &&
			fits(e.Resource, f.Resource) && fits(e.Forecast, string(f.Forecast)) && fits(e.Mechanism, string(f.Mechanism)) && fits(e.Webhook, f.Webhook) && fits(e.Reverts, f.Reverts) && fits(e.Atomic, f.Atomic)
		return !matches
	})
}

func (sc scenario) judge(s *score, findings, contested []located) {
	expect := func(rows []located, wants []expectation) {
		for i, want := range wants {
			n := len(want.matching(rows))
			s.found.check(n == cmp.Or(want.Count, max(n, 1)), "%s: expectation %d matches %d rows", sc.Namespace, i, n)
		}
	}
	forbid := func(rows []located, pattern expectation) {
		var noise []string
		for _, row := range pattern.matching(rows) {
			noise = append(noise, cmp.Or(row.Summary, row.Path.String()))
		}
		s.calm.check(noise == nil, "%s: %q", sc.Namespace, noise)
	}
	expect(findings, sc.Must)
	expect(contested, sc.Contested)
	for _, pattern := range sc.Never {
		forbid(findings, pattern)
	}
	if sc.Quiet {
		forbid(slices.Concat(findings, contested), expectation{Namespace: &sc.Namespace, AtLeast: model.Low})
	}
}
