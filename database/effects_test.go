package database

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestEffectsOfTheLifeRecording(t *testing.T) {
	t.Parallel()
	log := recorded(t, "life/audit.jsonl.gz")
	for _, policy := range []string{"full", "recommended"} {
		t.Run(policy, func(t *testing.T) {
			d := newDatabase(t, Options{}).ingested(underPolicy(log, policy))
			d.expect(`
				SELECT e.namespace, c.manager, c.verb, c.resource, '→', effect, count(*), 'until ' || min(r.manager)
				FROM effects e JOIN writes c USING (audit_id) LEFT JOIN writes r ON r.audit_id = e.recovered_by
				WHERE effect <> 'crash-loop' GROUP BY e.namespace, c.manager, c.verb, c.resource, effect ORDER BY ALL`,
				"ads node-remediator patch nodes → unschedulable 2 until pool-controller",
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
	image    string
	// names holds, by audit ID, what the test calls a write.
	names map[string]string
}

// newShop starts with the pod web-1, which has served for a day.
func newShop(t *testing.T) *shop {
	s := &shop{deployLog: newDeployLog(t), image: "app:1", names: map[string]string{}}
	s.write(helm, "create", "/configmaps/shop/settings", configMapOf("settings", "", "'pool':'5'"))
	s.write(helm, "create", "/configmaps/shop/other", configMapOf("other", "", "'pool':'5'"))
	s.write(helm, "create", "/services/shop/web", "{'apiVersion':'v1','kind':'Service','metadata':{'name':'web'},'spec':{'selector':{'app':'web'}}}")
	s.write(helm, "create", "apps/deployments/shop/web", "{'apiVersion':'apps/v1','kind':'Deployment','metadata':{'name':'web'},"+
		"'spec':{'replicas':1,'template':{'spec':{'containers':[{'name':'app','image':'app:1','resources':{'limits':{'memory':'1Gi'}},"+
		"'imagePullPolicy':'IfNotPresent','envFrom':[{'configMapRef':{'name':'settings'}}]}]}}}}")
	s.name("install")
	s.roll()
	s.report("web-1", "Ready")
	s.write(controllers, "create", "/endpoints/shop/web", "{'apiVersion':'v1','kind':'Endpoints','metadata':{'name':'web'}}")
	s.endpoints("addresses", "web-1")
	s.wait(24 * time.Hour)
	return s
}

func (s *shop) name(write string) { s.names[fmt.Sprint("w", len(s.lines))] = write }

// named is SQL for what the test calls the write whose audit ID a column holds.
func (s *shop) named(column string) string {
	names := ""
	for id, name := range s.names {
		names += fmt.Sprintf("'%s': '%s', ", id, name)
	}
	return "(MAP {" + names + "})[" + column + "]"
}

func (s *shop) patch(name, target, body string) {
	s.wait(10 * time.Second)
	s.write(byHand, "patch", target, body)
	s.name(name)
	s.wait(2 * time.Second)
}

// deploy changes the container, and starts a pod that is named after the revision.
func (s *shop) deploy(name, container string) {
	if image, sets := strings.CutPrefix(container, "'image':"); sets {
		s.image = strings.Trim(image, "'")
	}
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
		"{'status':{'conditions':[{'type':'Ready','status':'%s'}],'containerStatuses':[{'name':'app','image':'%s','state':{%s}}]}}",
		ready, s.image, state))
}

func (s *shop) retire(pod string) { s.write(controllers, "delete", "/pods/shop/"+pod, "") }

func (s *shop) endpoints(list, pod string) {
	s.write(controllers, "patch", "/endpoints/shop/web", fmt.Sprintf("{'subsets':[{'%s':[{'ip':'10.0.0.1','targetRef':{'name':'%s'}}]}]}", list, pod))
}

func (s *shop) noEndpoints() {
	s.write(controllers, "patch", "/endpoints/shop/web", "{'subsets':null}")
}

// night has the downscaler take the pod away, and somebody bring the next one back, unless nobody is given.
func (s *shop) night(name string, length time.Duration, wakers ...client) {
	downscaler := client{"system:serviceaccount:ops:downscaler", "downscaler/v1", ""}
	began := s.now
	s.write(downscaler, "patch", "apps/deployments/shop/web", "{'spec':{'replicas':0}}")
	s.name(name)
	s.retire(fmt.Sprint("web-", s.revision))
	s.noEndpoints()
	s.wait(length)
	s.write(byHand, "patch", "/configmaps/shop/other", "{'data':{'night':'"+name+"'}}")
	for _, waker := range wakers {
		s.write(cmp.Or(waker, downscaler), "patch", "apps/deployments/shop/web", "{'spec':{'replicas':1}}")
		s.roll()
		s.report(fmt.Sprint("web-", s.revision), "Ready")
		s.endpoints("addresses", fmt.Sprint("web-", s.revision))
		s.wait(began.Add(24 * time.Hour).Sub(s.now))
	}
}

// drain has a disruption budget refuse a pod's eviction five times over a while, and then lets it go.
func (s *shop) drain(pod string, blockedFor time.Duration) {
	const refusal = `"code":429,"message":"Cannot evict pod as it would violate the pod's disruption budget."`
	for range 5 {
		s.write(byHand, "create", "/pods/shop/"+pod+"/eviction", "")
		last := &s.lines[len(s.lines)-1]
		*last = strings.Replace(*last, `"code":201`, refusal, 1)
		s.wait(blockedFor / 5)
	}
	s.write(byHand, "create", "/pods/shop/"+pod+"/eviction", "")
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
		}, []string{"web no-endpoints release rollback", "web-2 crash-loop release rollback", "web-3 crash-loop release rollback"}},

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
			s.report("web-4", "Ready")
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

		"a new tag is not blamed for a registry that turns the kubelet away": {func(s *shop) {
			s.deploy("release", "'image':'app:2'")
			s.report("web-2", "ErrImagePull','message':'failed to authorize: 401 Unauthorized")
		}, []string{"web-2 image-pull"}},

		"a new repository is": {func(s *shop) {
			s.deploy("typo", "'image':'ap:2'")
			s.report("web-2", "ErrImagePull','message':'pull access denied, repository does not exist")
		}, []string{"web-2 image-pull typo"}},

		"the deletion of a pod that the log never shows is not blamed for what keeps its successor from starting": {func(s *shop) {
			s.endpoints("addresses", "unseen")
			s.write(byHand, "delete", "/pods/shop/unseen", "")
			s.name("delete")
			s.noEndpoints()
		}, []string{"web no-endpoints"}},

		"a slow registry and an ordinary rollout do no harm": {func(s *shop) {
			s.deploy("release", "'image':'app:2'")
			s.report("web-2", "ErrImagePull")
			s.report("web-2", "Ready")
			s.endpoints("addresses", "web-2")
			s.retire("web-1")
		}, nil},

		"a reason that has no entry appears under its own name": {func(s *shop) {
			s.report("web-1", "PreStartHookError")
		}, []string{"web-1 pre-start-hook-error"}},

		"two writes that the failing pods share leave the cause open": {func(s *shop) {
			s.patch("edit", "/configmaps/shop/settings", "{'data':{'pool':'0'}}")
			s.deploy("release", "'image':'app:2'")
			s.report("web-2", "CrashLoopBackOff")
		}, []string{"web-2 crash-loop"}},

		"a release is cleared when its rollback fails too": {func(s *shop) {
			s.deploy("release", "'image':'app:2'")
			s.report("web-2", "CrashLoopBackOff")
			s.deploy("rollback", "'image':'app:1'")
			s.report("web-3", "CrashLoopBackOff")
		}, []string{"web-2 crash-loop", "web-3 crash-loop"}},

		"a higher limit is not blamed": {func(s *shop) {
			s.deploy("room", raise)
			s.report("web-2", "Ready")
			s.wait(time.Hour)
			s.report("web-2", "OOMKilled")
		}, []string{"web-2 oom-killed"}},

		"an outage of a second that nothing explains is kept": {func(s *shop) {
			s.noEndpoints()
			s.endpoints("addresses", "web-1")
		}, []string{"web no-endpoints"}},

		"a drain that waits its turn is no damage": {func(s *shop) { s.drain("web-1", 5*time.Minute) }, nil},

		"a drain that waits for an hour is, and a setting that changed before it is not blamed": {func(s *shop) {
			s.patch("tune", "/configmaps/shop/settings", "{'data':{'pool':'9'}}")
			s.drain("web-1", time.Hour)
		}, []string{"web-1 eviction-blocked"}},

		"a drain that waits for crashing pods has their cause": {func(s *shop) {
			s.deploy("release", "'image':'app:2'")
			s.report("web-2", "CrashLoopBackOff")
			s.drain("web-1", time.Hour)
		}, []string{"web-1 eviction-blocked release", "web-2 crash-loop release"}},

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
			columns := "name, effect, " + s.named("audit_id") + ", " + s.named("recovered_by")
			s.ingested().expect(`SELECT `+columns+` FROM effects ORDER BY name, effect`, c.want...)
		})
	}
}

func TestAColleaguesChangeIsOpenWhileItsDamageLasts(t *testing.T) {
	const web, state = "/services/shop/web", `SELECT DISTINCT severity, state, quieted_by FROM findings WHERE did_harm AND NOT companion`
	colleague := client{"eli@example.com", byHand.agent, byHand.query}
	s := newShop(t)
	s.patch("narrow", web, "{'spec':{'selector':{'tier':'front'}}}")
	s.wait(time.Hour)
	s.write(colleague, "patch", web, "{'spec':{'selector':{'app':'wbe'}}}")
	s.noEndpoints()
	s.ingested().expect(state, "medium open")
	s.wait(time.Minute)
	s.write(colleague, "patch", web, "{'spec':{'selector':{'app':'web'}}}")
	s.endpoints("addresses", "web-1")
	s.ingested().expect(state, "info fixed colleague")
}

func TestASleepIsAnOutageUnlessItIsAHabit(t *testing.T) {
	var itself client
	for name, c := range map[string]struct {
		second func(*shop)
		want   []string
	}{
		"one night":                  {func(*shop) {}, []string{"first"}},
		"two nights":                 {func(s *shop) { s.night("second", 12*time.Hour, itself) }, nil},
		"the second night goes on":   {func(s *shop) { s.night("second", time.Hour) }, []string{"first"}},
		"it is not woken":            {func(s *shop) { s.night("second", 14*time.Hour) }, []string{"first", "second"}},
		"a person has to wake it":    {func(s *shop) { s.night("second", time.Hour, byHand) }, []string{"first", "second"}},
		"it strikes at another hour": {func(s *shop) { s.wait(3 * time.Hour); s.night("second", time.Hour, itself) }, []string{"first", "second"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.night("first", 12*time.Hour, itself)
			c.second(s)
			s.ingested().expect(`SELECT `+s.named("audit_id")+` FROM effects WHERE effect = 'no-endpoints' ORDER BY started_at`, c.want...)
		})
	}
}

func TestARollbackProvesNothingWhereTheLogLacksThePods(t *testing.T) {
	const web = "apps/deployments/shop/web"
	l := newDeployLog(t)
	setImage := func(image string) {
		l.write(byHand, "patch", web, "{'spec':{'template':{'spec':{'containers':[{'name':'app','image':'"+image+"'}]}}}}")
	}
	setReady := func(count string) {
		l.wait(10 * time.Second)
		l.write(controllers, "patch", web+"/status", "{'status':{'readyReplicas':"+count+"}}")
	}
	l.write(helm, "create", web, "{'apiVersion':'apps/v1','kind':'Deployment','metadata':{'name':'web'},"+
		"'spec':{'replicas':1,'template':{'spec':{'containers':[{'name':'app','image':'app:1'}]}}}}")
	setReady("1")
	setImage("app:2")
	setReady("0")
	setImage("app:1")
	setReady("1")
	l.ingested().expect(`SELECT name, effect, audit_id FROM effects`, "web unavailable")
}
