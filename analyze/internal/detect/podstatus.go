package detect

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// podStatus reads one revision of a pod.
type podStatus struct {
	pod, status model.Value
	phase       string
	readiness   gjson.Result
}

// sign is an ailment as one revision of a pod shows it.
type sign struct {
	effect                   model.Effect
	subject, reason, message string
	// container names the one that shows it, if any does.
	container string
	// failedRunAt is when the run began that failed.
	failedRunAt time.Time
	// once is set on what happens at a moment, and does not last.
	once bool
}

func readPodStatus(pod model.Value) podStatus {
	status := object.Field(pod, "status")
	return podStatus{pod: pod, status: status, phase: object.Text(status, "phase"), readiness: conditionIn(status, "Ready")}
}

func conditionIn(status model.Value, kind string) gjson.Result {
	return gjson.Get(string(object.Field(status, "conditions")), `#(type=="`+kind+`")`)
}

func condition(body model.Value, kind string) gjson.Result {
	return conditionIn(object.Field(body, "status"), kind)
}

func (p podStatus) ready() bool     { return p.readiness.Get("status").Str == "True" }
func (p podStatus) succeeded() bool { return p.phase == "Succeeded" }
func (p podStatus) failed() bool    { return p.phase == "Failed" }

// readySince is when a pod that is seen ready became so. Its own timestamp has whole seconds, so it counts only if it is clearly earlier.
func (p podStatus) readySince(seen time.Time) time.Time {
	since, err := time.Parse(time.RFC3339, p.readiness.Get("lastTransitionTime").Str)
	if err != nil || seen.Sub(since) < quickStart {
		return seen
	}
	return since
}

// signs lists all that is wrong with the pod.
func (p podStatus) signs() []sign {
	if object.Number(object.Field(p.pod, "spec"), "priority") < 0 && p.isGivingWay() {
		return nil
	}
	signs := p.signsOfEviction()
	if len(signs) > 0 || p.succeeded() {
		return signs
	}
	placed := object.Field(p.pod, "spec", "nodeName") != model.Absent || object.Field(p.status, "hostIP") != model.Absent
	if scheduled := conditionIn(p.status, "PodScheduled"); !placed && scheduled.Get("reason").Str == "Unschedulable" {
		return []sign{signOf(scheduled, "")}
	}
	for _, list := range []string{"initContainerStatuses", "containerStatuses"} {
		for _, container := range gjson.Parse(string(object.Field(p.status, list))).Array() {
			signs = append(signs, signsOfContainer(container)...)
		}
	}
	if len(signs) == 0 && p.phase == "Running" && p.readiness.Exists() && !p.ready() {
		unready := signOf(p.readiness, "")
		unready.effect = model.EffectNotReady
		return []sign{unready}
	}
	return signs
}

// isGivingWay reports whether the pod was preempted or finds no room, which is what a negative priority is for.
func (p podStatus) isGivingWay() bool {
	return conditionIn(p.status, "DisruptionTarget").Get("reason").Str == "PreemptionByScheduler" ||
		conditionIn(p.status, "PodScheduled").Get("reason").Str == "Unschedulable"
}

// signsOfEviction recognises a pod that a taint, the scheduler or its kubelet turned out. A drain asks politely, and is no symptom.
func (p podStatus) signsOfEviction() []sign {
	shown := signOf(gjson.Parse(string(p.status)), "")
	if !p.failed() || shown.reason == "" {
		disruption := conditionIn(p.status, "DisruptionTarget")
		shown = signOf(disruption, "")
		if disruption.Get("status").Str != "True" || shown.effect != model.EffectEvicted {
			return nil
		}
	}
	shown.once = true
	return []sign{shown}
}

// signOf reads anything that has a reason and a message.
func signOf(state gjson.Result, container string) sign {
	reason := state.Get("reason").Str
	shown := sign{subject: container, container: container, reason: reason, message: state.Get("message").Str}
	shown.failedRunAt, _ = time.Parse(time.RFC3339, state.Get("startedAt").Str) // only a terminated state has one
	if reason != "" {
		shown.effect = symptom.ForReason(reason)
	}
	return shown
}

func signsOfContainer(container gjson.Result) (signs []sign) {
	name, last := container.Get("name").Str, container.Get("lastState.terminated")
	state := container.Get("state.[waiting,terminated].0")
	now, before := signOf(state, name), signOf(last, name)
	switch {
	case now.effect == model.EffectImagePull:
		now.subject = container.Get("image").Str
	case now.effect == model.EffectNotStarted:
		now.subject = ""
	case now.effect == model.EffectCrashed:
		// What a container writes as it dies is its own output, which may be anything.
		now.message = exitOf(state)
	case now.effect == model.EffectCrashLoop && last.Exists():
		now.message, now.failedRunAt = exitOf(last), before.failedRunAt
	}
	// A container may be restarted before its kubelet could report it dead.
	isBetweenKills := now.effect == model.EffectCrashLoop || now.effect == "" && !container.Get("ready").Bool()
	if isBetweenKills && (before.effect == model.EffectOOMKilled || before.effect == model.EffectCannotStart) {
		signs = append(signs, before)
	}
	if now.effect != "" && now.reason != "Completed" {
		signs = append(signs, now)
	}
	return signs
}

func exitOf(terminated gjson.Result) string {
	return "exit code " + cmp.Or(terminated.Get("exitCode").Raw, "unknown")
}
