package analyze

import (
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const heldPath = `.metadata.finalizers[="example.com/held"]`

func newHeldStory(t *testing.T) *story {
	s := newStory(t, "", "configmaps")
	s.apply("ci/pipeline", configMap("'a':'1'"), false)
	s.patch("operator/keeper", "{'metadata':{'finalizers':['example.com/held']}}")
	return s
}

func TestADeleteOfACollectionMarksWhatAFinalizerHolds(t *testing.T) {
	s := newHeldStory(t)
	sweep := s.write(model.VerbDeleteCollection, "oncall/kubectl", "")
	sweep.Object = s.job.Object.Collection()
	s.changes(".metadata.deletionTimestamp", "sweep add 2026-03-04T12:00:20Z by oncall/kubectl, inferred")
	held := s.findings("medium stuck " + heldPath + " operator/keeper oncall/kubectl")[0]
	if want := storyStart.Add(80 * time.Second); !held.DueAt.Equal(want) {
		t.Errorf("it is due at %s, not %s", held.DueAt, want)
	}

	s.patch("operator/keeper", "{'metadata':{'finalizers':null}}")
	s.findings()
}

func TestASnapshotAloneShowsWhatIsStuck(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.snapshot(strings.Replace(configMap("'a':'1'",
		`{'manager':'keeper','operation':'Update','apiVersion':'v1','fieldsV1':{'f:metadata':{'f:finalizers':{'v:\'example.com/held\'':{}}}}}`),
		"'name':'web'", "'name':'web','deletionTimestamp':'2026-03-04T11:00:00Z','finalizers':['example.com/held']", 1))
	if held := s.findings("medium stuck " + heldPath + " ?/keeper ?/?")[0]; !held.DueAt.IsZero() {
		t.Errorf("it waits for a log until %s", held.DueAt)
	}
}

func TestAWriteWithoutABodyMayHaveLetAnObjectGo(t *testing.T) {
	s := newHeldStory(t)
	s.write(model.VerbDelete, "oncall/kubectl", "")
	s.findings("medium stuck " + heldPath + " operator/keeper oncall/kubectl")
	s.patch("operator/keeper", "")
	s.findings()
}

func TestOnlyAnUnchangedChartRegeneratesAKey(t *testing.T) {
	s := newStory(t, "", "secrets")
	s.job.SecretKey = []byte("key")
	release := func(revision int, action model.DeployAction, inputs, password string) {
		secret := "{'apiVersion':'v1','kind':'Secret','metadata':{'name':'web'},'data':{'password':'hmac:" + password + "'}}"
		record := s.write("", "ci/helm", secret)
		record.Kind, record.Completed = model.Manifest, time.Time{}
		record.Release = &model.Release{
			Revision: revision, Action: action, Status: "pending-" + string(action), Inputs: inputs, Key: model.KeyFingerprint(s.job.SecretKey),
		}
		if write := s.apply("ci/helm", secret, false); revision == 1 {
			write.Code = 201
		}
	}
	states := func() (all []string) {
		for _, standing := range run(t, s.job).ThreadStates {
			all = append(all, string(standing.State))
		}
		return all
	}
	release(1, model.ActionInstall, "first", "01")
	release(2, model.ActionUpgrade, "new values", "02")
	release(3, model.ActionRollback, "new values", "01")
	s.findings()

	release(4, model.ActionUpgrade, "new values", "03")
	release(5, model.ActionUpgrade, "new chart", "04")
	s.findings("medium regenerated .data.password ci/helm ?/?")
	s.equal("its state", states(), "open")
	release(6, model.ActionUpgrade, "with lookup", "04")
	s.equal("its state", states(), "fixed")
}
