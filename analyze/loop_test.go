package analyze

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const envPath = `.spec.template.spec.containers[name="app"].env`

func withEnv(names ...string) string {
	return deployment("", "'env':[{'name':'"+strings.Join(names, "'},{'name':'")+"'}]")
}

// rewrite logs an update that stores the body given.
func (s *story) rewrite(actor, body string) *Observation {
	o := s.write(model.VerbUpdate, actor, body)
	s.answer(o, body)
	return o
}

// inBurst logs updates a pause apart, which store the bodies given in turn.
func (s *story) inBurst(actor string, count int, pause time.Duration, body func(turn int) string) {
	start := s.job.Observations[len(s.job.Observations)-1].Completed
	for turn := range count {
		o := s.rewrite(actor, body(turn))
		o.Received = start.Add(time.Duration(turn+1) * pause)
		o.Completed = o.Received.Add(time.Millisecond)
	}
}

func TestOrderIsPartOfAListsValue(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	s.snapshot(withEnv("A", "B"))
	s.rewrite("oncall/kubectl-edit", withEnv("B", "A"))
	s.rewrite("oncall/kubectl-edit", withEnv("B", "C", "A"))
	s.steps("snapshot", "write w2 changed", "write w3 changed")
	s.changes(envPath, `write reorder ["B","A"] by oncall/kubectl-edit, observed`)
	s.findings()

	s.rewrite("operator/sorter", withEnv("A", "B", "C"))
	if undone := s.findings("high override " + envPath + " operator/sorter oncall/kubectl-edit update"); !undone[0].Reverts {
		t.Error("putting the order back is no revert")
	}
}

func TestAReorderWithoutManagedFieldsWipesNoOwners(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	owners := "'name':'web','managedFields':[{'manager':'sorter','operation':'Update','apiVersion':'apps/v1','fieldsV1':" +
		`{'f:spec':{'f:template':{'f:spec':{'f:containers':{'k:{\'name\':\'app\'}':{'f:name':{}}}}}}}}]`
	s.snapshot(strings.Replace(withEnv("A", "B"), "'name':'web'", owners, 1))
	s.rewrite("operator/sorter", withEnv("B", "A")).BasedOn = 101
	s.findings()
	s.owners(`.spec.template.spec.containers[name="app"].name`, "?/sorter")
}

func TestAReorderThatTheLogLacksIsAGap(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	s.snapshot(withEnv("A", "B"))
	s.answer(s.patch("oncall/kubectl-patch", "{'spec':{'replicas':2}}"), deployment("2", "'env':[{'name':'B'},{'name':'A'}]"))
	s.changes(envPath, `gap reorder ["B","A"] by ?/?, inferred`)
}

func TestACreateIsNeverANoOp(t *testing.T) {
	s := newStory(t, "", "serviceaccounts")
	const account = "{'apiVersion':'v1','kind':'ServiceAccount','metadata':{'name':'web'}}"
	s.answer(s.write(model.VerbCreate, "ci/kubectl-create", account), account)
	s.steps("write w1 changed")
}

func TestAControllerThatKeepsReorderingLoops(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	s.snapshot(withEnv("A", "B"))
	s.inBurst("operator/sorter", 39, time.Second, func(turn int) string { return []string{withEnv("B", "A"), withEnv("A", "B")}[turn%2] })
	found := s.findings("medium loop " + envPath + " operator/sorter ?/?")[0]
	if found.State != model.StateOpen || found.LapsesAt.IsZero() || !strings.HasSuffix(found.Summary, "39 writes in 38s, or 60 a minute.") {
		t.Errorf("it is %s until %s: %s", found.State, found.LapsesAt, found.Summary)
	}

	calm := s.rewrite("operator/sorter", withEnv("B", "A"))
	mended := s.findings("medium loop " + envPath + " operator/sorter ?/?")[0]
	if mended.ID != found.ID || mended.State != model.StateFixed || mended.FixedBy != calm.AuditID {
		t.Errorf("after a write that leaves the order alone, %s is %s by %q", mended.ID, mended.State, mended.FixedBy)
	}
}

func TestWhatIsNoLoop(t *testing.T) {
	flipping := func(turn int) string { return configMap(fmt.Sprintf("'a':'%d'", turn%2)) }
	counting := func(turn int) string { return configMap(fmt.Sprintf("'a':'%d'", turn)) }
	for _, c := range []struct {
		name   string
		writes int
		pause  time.Duration
		body   func(int) string
		loops  bool
	}{
		{"twenty flips in a minute", 20, 3 * time.Second, flipping, true},
		{"nineteen", 19, time.Second, flipping, false},
		{"slower", 60, 4 * time.Second, flipping, false},
		{"a counter", 60, time.Second, counting, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStory(t, "", "configmaps")
			s.snapshot(configMap("'a':'first'"))
			s.inBurst("operator/issuer", c.writes, c.pause, c.body)
			if c.loops {
				s.findings("medium loop .data.a operator/issuer ?/?")
			} else {
				s.findings()
			}
		})
	}
}

func TestAStatusLoopsOnlyIfItIsHotAndNotKubernetesOwn(t *testing.T) {
	for _, c := range []struct {
		actor string
		pause time.Duration
		want  []string
	}{
		{"operator/operator", 100 * time.Millisecond, []string{"medium loop .status.replicas operator/operator ?/?"}},
		{"operator/operator", 2 * time.Second, nil},
		{"system:kube-controller-manager/kube-controller-manager", 100 * time.Millisecond, nil},
	} {
		withStatus := func(turn int) string {
			return fmt.Sprintf("{'apiVersion':'apps/v1','kind':'Deployment','metadata':{'name':'web'},'status':{'replicas':%d}}", 1+turn%2)
		}
		s := newStory(t, "apps", "deployments")
		s.snapshot(withStatus(1))
		s.inBurst(c.actor, 30, c.pause, withStatus)
		for i := range s.job.Observations[1:] {
			s.job.Observations[i+1].Subresource = "status"
		}
		s.findings(c.want...)
	}
}

func TestAnApplicationThatReportsManySyncsDoesNotLoop(t *testing.T) {
	application := func(turn int) string {
		return "{'apiVersion':'argoproj.io/v1','kind':'Application','metadata':{'name':'web'}," +
			"'status':{'sync':{'status':'" + []string{"Synced", "OutOfSync"}[turn%2] + "'}}}"
	}
	s := newStory(t, "argoproj.io", "applications")
	s.snapshot(application(1))
	s.inBurst(argoOwn, 40, 100*time.Millisecond, application)
	s.findings()
}

func TestAnOverrideOfAListNamesWhoseEntryWasLost(t *testing.T) {
	withArgs := func(args ...string) string { return deployment("", "'args':['"+strings.Join(args, "','")+"']") }
	s := newStory(t, "apps", "deployments")
	s.apply("ci/pipeline", withArgs("base"), true)
	s.rewrite("ben/k9s", withArgs("base", "ben"))
	s.rewrite("ann/lens", withArgs("base", "ben", "ann"))
	s.apply("ci/pipeline", withArgs("next", "ann"), true)
	for _, f := range run(t, s.job).Findings {
		if f.AuditID == "w4" && f.Kind == model.KindOverride && f.Path.Key() == "args" {
			s.equal("the loser and the loss", []string{spell(f.Other), string(f.LostEntries)}, "ben/k9s", `["ben"]`)
			return
		}
	}
	t.Error("the apply overrode nobody")
}
