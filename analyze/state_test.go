package analyze

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	hotfixer   = "oncall@example.com/kubectl-patch"
	autoscaler = "system:serviceaccount:kube-system:horizontal-pod-autoscaler/kube-controller-manager"
)

// states checks each finding above info, as "kind audit-id state fixed-by".
func (s *story) states(want ...string) {
	s.Helper()
	history := run(s, s.job)
	var got []string
	for _, f := range history.Findings {
		if i := slices.IndexFunc(history.ThreadStates, func(t model.ThreadState) bool { return t.Thread == f.Thread }); i >= 0 {
			f.State, f.FixedBy = history.ThreadStates[i].State, history.ThreadStates[i].FixedBy
		}
		if f.Severity != model.Info && !f.Companion && f.Kind != "latent-conflict" {
			got = append(got, strings.TrimSpace(fmt.Sprint(f.Kind, " ", f.AuditID, " ", f.State, " ", f.FixedBy)))
		}
	}
	s.equal("the states", got, want...)
}

// forecasts checks each drift, as "path forecast".
func (s *story) forecasts(want ...string) {
	s.Helper()
	var got []string
	for _, f := range run(s, s.job).Findings {
		if f.Kind == model.KindDrift {
			got = append(got, fmt.Sprint(f.Path, " ", f.Forecast))
		}
	}
	s.equal("the forecasts", got, want...)
}

func (s *story) scale(replicas int) {
	s.patch(autoscaler, fmt.Sprintf("{'spec':{'replicas':%d}}", replicas)).Subresource = "scale"
}

func TestAHotfixIsFixedOnceTheManifestTakesItUp(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply("ci/pipeline", configMap("'a':'1'"), true)
	s.patch(hotfixer, "{'data':{'a':'2'}}")
	s.states("override w2 open", "drift w2 open")
	s.apply("ci/pipeline", configMap("'a':'1'"), true)
	s.states("override w2 open", "override w3 open")
	s.patch("bob/kubectl-label", "{'metadata':{'labels':{'quiet':'week'}}}")
	s.states("override w2 open", "override w3 open")
	s.apply("ci/pipeline", configMap("'a':'2'"), true)
	s.states("override w2 fixed w5", "override w3 fixed w5")
	s.patch(hotfixer, "{'data':{'a':'3'}}")
	s.states("override w2 fixed w5", "override w3 fixed w5", "override w6 open", "drift w6 open")
	s.apply("ci/pipeline", configMap("'a':'3'"), true)
	s.apply("ci/pipeline", configMap("'a':'4'"), true)
	s.states("override w2 fixed w5", "override w3 fixed w5", "override w6 fixed w7", "override w8 fixed")
}

func TestAFightIsFixedOnceTheManifestDropsTheField(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	s.apply("ci/pipeline", deployment("3", "'image':'app:1'"), true)
	s.scale(9)
	s.apply("ci/pipeline", deployment("3", "'image':'app:1'"), true)
	s.scale(5)
	s.scale(3)
	s.states("override w3 open")
	s.apply("ci/pipeline", deployment("", "'image':'app:1'"), true)
	s.scale(12)
	s.states("override w3 fixed w6")
}

func TestStateIsUnknownAfterAWriteWithoutABody(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply("ci/pipeline", configMap("'a':'1'"), false)
	s.patch(hotfixer, "{'data':{'a':'2'}}")
	s.patch(hotfixer, "")
	s.states("override w2 unknown", "drift w2 unknown")
	s.write(model.VerbDelete, "bob/kubectl", "").Removed = true
	s.states("override w2 fixed w4")
}

func TestARefusalHoldsForTheWholeObject(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply("ci/pipeline", configMap("'a':'1','b':'1'"), false)
	s.patch(hotfixer, "{'data':{'b':null}}")
	s.forecasts(".data.b revert")
	s.patch(hotfixer, "{'data':{'a':'2'}}")
	s.forecasts(".data.a refused", ".data.b refused")
}

func TestOneForcedApplyIsNoHabit(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply("ci/pipeline", configMap("'a':'1'"), false)
	for _, want := range []string{".data.a refused", ".data.a refused", ".data.a revert"} {
		s.patch(hotfixer, "{'data':{'a':'2'}}")
		s.forecasts(want)
		s.apply("ci/pipeline", configMap("'a':'1'"), true)
	}
}
