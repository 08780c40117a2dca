package database

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestEffectsOfTheLifeRecording(t *testing.T) {
	t.Parallel()
	log := recorded(t, "life/audit.jsonl.gz")
	for policy, trim := range map[string]func(*model.Observation){
		"full": func(*model.Observation) {},
		"recommended": func(o *model.Observation) {
			if o.Subresource == "status" && strings.HasPrefix(o.Username, "system:node:") {
				o.Response, o.ResourceVersion = model.Absent, 0
			}
		},
	} {
		t.Run(policy, func(t *testing.T) {
			var observations []model.Observation
			for _, o := range log {
				trim(&o)
				observations = append(observations, o)
			}
			d := newDatabase(t, Options{}).ingested(observations)
			d.expect(`
				SELECT e.namespace, c.manager, c.verb, c.resource, '→', effect, count(*), 'until ' || min(r.manager)
				FROM effects e JOIN writes c USING (audit_id) LEFT JOIN writes r ON r.audit_id = e.recovered_by
				WHERE effect <> 'crash-loop' GROUP BY e.namespace, c.manager, c.verb, c.resource, effect ORDER BY ALL`,
				"chat helm create deployments → no-endpoints 1 until kubectl-set",
				"chat helm create deployments → oom-killed 2 until kubectl-set",
				"chat helm create deployments → unavailable 1 until kubectl-set",
				"chat helm patch deployments → no-endpoints 1",
				"chat helm patch deployments → oom-killed 2",
				"chat helm patch deployments → unavailable 1",
				"fraud kube-controller-manager create pods → no-endpoints 1",
				"fraud kube-controller-manager create pods → oom-killed 2",
				"fraud kube-controller-manager create pods → unavailable 1",
				"growth kubectl-client-side-apply patch deployments → pod-deleted 1",
				"loyalty helm patch deployments → pod-deleted 1",
				"pricing kube-controller-manager update deployments → pod-deleted 2",
				"refunds helm patch deployments → image-pull 3 until helm",
				"refunds helm patch deployments → pod-deleted 1",
				"shipping helm patch deployments → image-pull 3 until helm",
				"shipping helm patch deployments → pod-deleted 1",
				"stock kube-controller-manager create pods → no-endpoints 1",
				"stock kube-controller-manager create pods → oom-killed 2",
				"stock kube-controller-manager create pods → unavailable 1",
				"travel kubectl-client-side-apply patch services → no-endpoints 1",
				"wallet kubectl-client-side-apply patch deployments → pod-deleted 4 until kube-controller-manager")
		})
	}
}

var (
	kubelet     = client{"system:node:n1", "kubelet/v1.34.3", ""}
	controllers = client{"system:kube-controller-manager", "kube-controller-manager/v1.34.3", ""}
)

// shop is a handwritten log of one Deployment behind a Service, as the controllers would run it.
type shop struct {
	*deployLog
	revision int
	// names holds, by audit ID, what the test calls a write.
	names map[string]string
}

// newShop starts with the pod web-1, which has served for a day.
func newShop(t *testing.T) *shop {
	s := &shop{deployLog: newDeployLog(t), names: map[string]string{}}
	s.write(helm, "create", "/configmaps/shop/settings", configMapOf("settings", "", "'pool':'5'"))
	s.write(helm, "create", "/configmaps/shop/other", configMapOf("other", "", "'pool':'5'"))
	s.write(helm, "create", "/services/shop/web", "{'apiVersion':'v1','kind':'Service','metadata':{'name':'web'},'spec':{'selector':{'app':'web'}}}")
	s.write(helm, "create", "apps/deployments/shop/web", "{'apiVersion':'apps/v1','kind':'Deployment','metadata':{'name':'web'},"+
		"'spec':{'replicas':1,'template':{'spec':{'containers':[{'name':'app','image':'app:1','resources':{'limits':{'memory':'1Gi'}}}]}}}}")
	s.name("install")
	s.roll()
	s.write(controllers, "create", "/endpoints/shop/web", "{'apiVersion':'v1','kind':'Endpoints','metadata':{'name':'web'}}")
	s.endpoints("addresses", "web-1")
	s.wait(24 * time.Hour)
	return s
}

func (s *shop) name(write string) { s.names[fmt.Sprint("w", len(s.lines))] = write }

func (s *shop) patch(name, target, body string) {
	s.wait(10 * time.Second)
	s.write(byHand, "patch", target, body)
	s.name(name)
	s.wait(2 * time.Second)
}

// deploy changes the container, and starts a pod that is named after the revision.
func (s *shop) deploy(name, container string) {
	s.patch(name, "apps/deployments/shop/web", "{'spec':{'template':{'spec':{'$setElementOrder/containers':[{'name':'app'}],'containers':[{'name':'app',"+container+"}]}}}}")
	s.roll()
}

func (s *shop) restart() {
	s.patch("restart", "apps/deployments/shop/web", fmt.Sprintf("{'spec':{'template':{'metadata':{'annotations':{'restartedAt':'%d'}}}}}", s.revision))
	s.roll()
}

func (s *shop) roll() {
	s.revision++
	s.write(controllers, "patch", "apps/deployments/shop/web/status",
		fmt.Sprintf(`{'status':{'conditions':[{'type':'Progressing','message':'ReplicaSet \"web-%d\" is progressing.'}]}}`, s.revision))
	s.write(controllers, "create", fmt.Sprint("/pods/shop/web-", s.revision), fmt.Sprintf("{'apiVersion':'v1','kind':'Pod','metadata':{'name':'web-%[1]d',"+
		"'creationTimestamp':'%[2]s','labels':{'pod-template-hash':'%[1]d'},"+
		"'ownerReferences':[{'apiVersion':'apps/v1','kind':'ReplicaSet','name':'web-%[1]d','uid':'u','controller':true}]},"+
		"'spec':{'containers':[{'name':'app','envFrom':[{'configMapRef':{'name':'settings'}}]}]}}", s.revision, s.now.Format(time.RFC3339)))
}

func (s *shop) report(pod, reason string) {
	s.wait(5 * time.Second)
	state, ready := "'waiting':{'reason':'"+reason+"'}", "False"
	switch reason {
	case "OOMKilled":
		state = "'terminated':{'reason':'OOMKilled'}"
	case "Ready":
		state, ready = "'running':{}", "True"
	}
	s.write(kubelet, "patch", "/pods/shop/"+pod+"/status", fmt.Sprintf(
		"{'status':{'conditions':[{'type':'Ready','status':'%s'}],'containerStatuses':[{'name':'app','image':'app','state':{%s}}]}}", ready, state))
}

func (s *shop) retire(pod string) { s.write(controllers, "delete", "/pods/shop/"+pod, "") }

func (s *shop) endpoints(list, pod string) {
	s.write(controllers, "patch", "/endpoints/shop/web", fmt.Sprintf("{'subsets':[{'%s':[{'ip':'10.0.0.1','targetRef':{'name':'%s'}}]}]}", list, pod))
}

func (s *shop) noEndpoints() {
	s.write(controllers, "patch", "/endpoints/shop/web", "{'subsets':null}")
}

func TestEffectsFollowWhatJoinsObjects(t *testing.T) {
	const lower, raise = "'resources':{'limits':{'memory':'256Mi'}}", "'resources':{'limits':{'memory':'2Gi'}}"
	for name, c := range map[string]struct {
		play func(*shop)
		want []string
	}{
		"a failed attempt to mend is neither cause nor recovery": {func(s *shop) {
			s.deploy("release", "'image':'app:2'")
			s.endpoints("addresses", "web-2")
			s.report("web-2", "CrashLoopBackOff")
			s.endpoints("notReadyAddresses", "web-2")
			s.restart()
			s.retire("web-2")
			s.report("web-3", "CrashLoopBackOff")
			s.deploy("rollback", "'image':'app:1'")
			s.report("web-4", "Ready")
			s.endpoints("addresses", "web-4")
			s.retire("web-3")
		}, []string{"web no-endpoints release rollback", "web-2 crash-loop release", "web-3 crash-loop release rollback"}},

		"a crash long after the last release has no cause, whoever restarts it": {func(s *shop) {
			s.report("web-1", "CrashLoopBackOff")
			s.endpoints("notReadyAddresses", "web-1")
			s.restart()
			s.report("web-2", "CrashLoopBackOff")
		}, []string{"web no-endpoints", "web-1 crash-loop", "web-2 crash-loop"}},

		"a write that is merely near is no cause": {func(s *shop) {
			s.patch("unread", "/configmaps/shop/other", "{'data':{'pool':'0'}}")
			s.patch("read only at the start", "/configmaps/shop/settings", "{'data':{'pool':'0'}}")
			s.patch("label", "apps/deployments/shop/web", "{'metadata':{'labels':{'team':'a'}}}")
			s.report("web-1", "OOMKilled")
		}, []string{"web-1 oom-killed"}},

		"a lower limit kills days and releases later": {func(s *shop) {
			s.deploy("thrift", lower)
			s.wait(48 * time.Hour)
			s.deploy("release", "'image':'app:2'")
			s.wait(48 * time.Hour)
			s.report("web-3", "OOMKilled")
			s.deploy("hotfix", raise)
			s.retire("web-3")
		}, []string{"web-3 oom-killed thrift hotfix"}},

		"configuration that a restart brings in": {func(s *shop) {
			s.patch("edit", "/configmaps/shop/settings", "{'data':{'pool':'0'}}")
			s.wait(time.Hour)
			s.restart()
			s.report("web-2", "CrashLoopBackOff")
			s.patch("undo", "/configmaps/shop/settings", "{'data':{'pool':'5'}}")
			s.report("web-2", "Ready")
		}, []string{"web-2 crash-loop edit undo"}},

		"successors that never start": {func(s *shop) {
			s.deploy("typo", "'image':'ap:2'")
			s.retire("web-1")
			s.noEndpoints()
			s.report("web-2", "ImagePullBackOff")
		}, []string{"web no-endpoints typo", "web-2 image-pull typo"}},

		"a failed rollout is not blamed for a node that fails meanwhile": {func(s *shop) {
			s.deploy("typo", "'image':'ap:2'")
			s.report("web-2", "ImagePullBackOff")
			s.endpoints("notReadyAddresses", "web-1")
		}, []string{"web no-endpoints", "web-2 image-pull typo"}},

		"a slow registry and an ordinary rollout do no harm": {func(s *shop) {
			s.deploy("release", "'image':'app:2'")
			s.report("web-2", "ErrImagePull")
			s.report("web-2", "Ready")
			s.endpoints("addresses", "web-2")
			s.retire("web-1")
		}, nil},

		"scaling to zero": {func(s *shop) {
			s.patch("down", "apps/deployments/shop/web", "{'spec':{'replicas':0}}")
			s.retire("web-1")
			s.noEndpoints()
			s.patch("up", "apps/deployments/shop/web", "{'spec':{'replicas':1}}")
			s.endpoints("addresses", "web-1b")
		}, []string{"web no-endpoints down up", "web-1 pod-deleted down up"}},

		"a selector that matches nothing": {func(s *shop) {
			s.patch("typo", "/services/shop/web", "{'spec':{'selector':{'app':'wbe'}}}")
			s.noEndpoints()
			s.patch("undo", "/services/shop/web", "{'spec':{'selector':{'app':'web'}}}")
			s.endpoints("addresses", "web-1")
		}, []string{"web no-endpoints typo undo"}},

		"a selector is not blamed for a pod that somebody deleted": {func(s *shop) {
			s.patch("narrow", "/services/shop/web", "{'spec':{'selector':{'tier':'front'}}}")
			s.write(byHand, "delete", "/pods/shop/web-1", "")
			s.noEndpoints()
		}, []string{"web no-endpoints"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			c.play(s)
			names := "MAP {"
			for id, name := range s.names {
				names += fmt.Sprintf("'%s': '%s', ", id, name)
			}
			db := s.ingested()
			for _, namespaces := range []string{"NULL::VARCHAR[]", "['shop']"} {
				db.expect(`SELECT name, effect, (`+names+`})[audit_id], (`+names+`})[recovered_by] FROM internal.damage_in(`+namespaces+`) ORDER BY name`, c.want...)
			}
			db.expect(`SELECT name FROM internal.damage_in(['other'])`)
		})
	}
}
