package analyze

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	nodeController = "system:serviceaccount:kube-system:node-controller/kube-controller-manager"
	replicaSets    = "system:serviceaccount:kube-system:replicaset-controller/kube-controller-manager"
	remediator     = "system:serviceaccount:ops:remediator/remediator"
	pools          = "system:serviceaccount:ops:pools/pools"
)

func taints(keys ...string) string {
	for i, key := range keys {
		keys[i] = "{'key':'" + key + "','effect':'NoSchedule'}"
	}
	return "{'spec':{'taints':[" + strings.Join(keys, ",") + "]}}"
}

func TestEachTaintHasAnAuthorOfItsOwn(t *testing.T) {
	const unreachable = "node.kubernetes.io/unreachable"
	s := newStory(t, "", "nodes")
	s.write(model.VerbCreate, "system:node:web/kubelet", "{'apiVersion':'v1','kind':'Node','metadata':{'name':'web'},"+taints("starting")[1:])
	s.patch(pools, taints("pool"))
	s.patch(remediator, taints("pool", "disk"))
	s.patch(pools, taints("disk"))
	s.patch(nodeController, taints("disk", unreachable))
	s.findings()
	s.patch(pools, taints(unreachable))
	s.findings("high override .spec.taints " + pools + " " + remediator + " patch")
}

func TestAnAutoscalerThatUndoesAPersonIsNoRoutine(t *testing.T) {
	const autoscaler = "system:serviceaccount:kube-system:horizontal-pod-autoscaler/kube-controller-manager"
	s := newStory(t, "apps", "deployments")
	scale := func(actor, count string) { s.patch(actor, "{'spec':{'replicas':"+count+"}}").Subresource = "scale" }
	s.write(model.VerbCreate, "dev/kubectl-create", deployment("1", "'image':'app:1'"))
	scale(autoscaler, "3")
	s.findings()
	scale("oncall/kubectl", "20")
	scale(autoscaler, "10")
	s.findings("medium override .spec.replicas oncall/kubectl "+autoscaler+" scale", "medium override .spec.replicas "+autoscaler+" oncall/kubectl scale")
}

func TestOnlyOnesOwnRolloutIsUndoneQuietly(t *testing.T) {
	for user, want := range map[string][]string{"ci": nil, "oncall": {"high override " + image + " oncall/kubectl ci/pipeline patch"}} {
		s := newStory(t, "apps", "deployments")
		s.apply("ci/pipeline", deployment("3", "'image':'app:1'"), true)
		s.apply("ci/pipeline", deployment("3", "'image':'app:2'"), true)
		s.patch(user+"/kubectl", "[{'op':'replace','path':'/spec/template','value':{'spec':{'containers':[{'name':'app','image':'app:1'}]}}}]")
		s.findings(append(want, "medium drift "+image+" "+user+"/kubectl ci/pipeline revert")...)
	}
}

func TestArgoCDsSyncRequestsAreNoFight(t *testing.T) {
	s := newStory(t, "argoproj.io", "applications")
	s.write(model.VerbCreate, "dev/script", "{'apiVersion':'argoproj.io/v1','kind':'Application','metadata':{'name':'web'}}")
	for range 2 {
		s.patch("system:server/argocd-server", "{'operation':{'sync':{'revision':'a'}},'status':{'operationState':null}}")
		s.patch("system:controller/argocd-application-controller", "{'operation':null,'status':{'operationState':{'phase':'Succeeded'}}}")
	}
	s.findings()
}

func TestConditionsFlapButAreNotTakenInTurns(t *testing.T) {
	s := newStory(t, "example.com", "widgets")
	report := func(actor, condition, status string) {
		s.patch(actor, fmt.Sprintf("{'status':{'conditions':[{'type':'%s','status':'%s','since':'%s'}]}}", condition, status, s.now().Format("2006-01-02T15:04:05Z")))
	}
	s.write(model.VerbCreate, "dev/script", "{'apiVersion':'example.com/v1','kind':'Widget','metadata':{'name':'web'}}")
	report(pools, "Ready", "True")
	report(remediator, "Ready", "False")
	report(pools, "Ready", "True")
	report(remediator, "Checked", "True")
	s.findings()
	report(pools, "Ready", "True")
	s.findings("high override .status.conditions " + pools + " " + remediator + " patch")
}

func pod(metadata, container, status string) string {
	return "{'apiVersion':'v1','kind':'Pod','metadata':{" + metadata + "'name':'web'},'spec':{'containers':[{'name':'app'," + container + "}]},'status':{" + status + "}}"
}

func TestAWebhookThatSizesPodsIsRoutineOnlyIfItIsTheVPA(t *testing.T) {
	const memory = `.spec.containers[name="app"].resources.limits.memory`
	for webhook, want := range map[string][]string{"vpa.k8s.io": nil, "shrink": {"medium mutation " + memory + " " + replicaSets + " ?/?"}} {
		s := newStory(t, "", "pods")
		s.write(model.VerbCreate, replicaSets, pod("", "'resources':{'limits':{'memory':'1Gi'}}", "")).Webhooks = []model.Webhook{
			{Name: webhook, Patch: s.compact("[{'op':'add','path':'/spec/containers/0/resources/limits/memory','value':'64Mi'}]")},
		}
		s.findings(want...)
	}
}

func TestALimitRangesDefaultCountsOnceItKills(t *testing.T) {
	const note, limited = "'annotations':{'kubernetes.io/limit-ranger':'LimitRanger plugin set: cpu, memory limit for container app'},", "'resources':{'limits':{'cpu':'1','memory':'64Mi'}}"
	s := newStory(t, "", "pods")
	s.answer(s.write(model.VerbCreate, replicaSets, pod("", "'resources':{}", "")), pod(note, limited, ""))
	s.findings()
	const status = "'containerStatuses':[{'name':'app','lastState':{'terminated':{'reason':'OOMKilled'}}}]"
	killed := s.patch("system:node:a/kubelet", "{'status':{"+status+"}}")
	killed.Subresource = "status"
	s.answer(killed, pod(note, limited, status))
	found := s.findings(`medium mutation .spec.containers[name="app"].resources.limits.memory ` + replicaSets + " ?/?")[0]
	if found.Webhook != model.LimitRanger || found.AuditID != "w1" {
		t.Errorf("got %+v", found)
	}
}

func TestArgoCDMayDropAnEmptyGroupFromARule(t *testing.T) {
	rules := func(members string) string { return "{'spec':{'ignoreDifferences':[{" + members + "}]}}" }
	s := newStory(t, "argoproj.io", "applications")
	s.write(model.VerbCreate, "ana/kubectl-create", "{'apiVersion':'argoproj.io/v1','kind':'Application','metadata':{'name':'web'},"+
		rules("'group':'','kind':'Secret'")[1:]).Code = 201
	s.patch(argoOwn, rules("'kind':'Secret'"))
	s.findings()
	s.patch("ana/kubectl-create", rules("'group':'','kind':'Secret'"))
	s.patch(argoOwn, rules("'kind':'ConfigMap'"))
	s.findings("medium override .spec.ignoreDifferences " + argoOwn + " ana/kubectl-create patch")
}
