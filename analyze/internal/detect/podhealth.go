package detect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/reference"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

const (
	// relapseWithin is how long a container must run before the kubelet forgets that it crashed.
	relapseWithin = 10 * time.Minute
	// quickStart is a wait that no pod need account for.
	quickStart = 15 * time.Second
	// provingTime is how long a pod without a readiness probe must run to show that it works.
	provingTime = 30 * time.Second
)

// podHealth follows what befalls a pod.
type podHealth struct {
	// Ailments are held back after they end, since a container that crashes is ready between its crashes.
	Ailments []model.Symptom `json:"Ailments,omitempty"`
}

func (p *podHealth) follow(s inspection, at time.Time) {
	if !s.Object().IsPod() || s.memory.Profile.Open == nil {
		return
	}
	status := readPodStatus(s.Document().Body)
	// A pod that is told to go may still be marked with the reason. All else is the noise of its shutdown.
	if s.Deleter() != nil || object.Field(s.Document().Body, "metadata", "deletionTimestamp") != model.Absent {
		return
	}
	life := s.memory.Profile.Open.Pod
	noteWellness(life, status, s.Document().Body, at)

	signs := status.signs()
	for i := range p.Ailments {
		endIfOver(&p.Ailments[i], status, signs, at)
	}
	p.Ailments = slices.DeleteFunc(p.Ailments, func(a model.Symptom) bool {
		isOver := a.Passed && (symptom.Of(a.Effect).IsWait() || at.Sub(a.EndedAt) > relapseWithin)
		if isOver {
			emitAilment(s, a, life)
		}
		return isOver
	})
	for _, shown := range signs {
		p.note(s, shown, status, at)
	}
}

// noteWellness records when the pod first served, and when it had shown that it works.
func noteWellness(life *model.PodLife, status podStatus, pod model.Value, at time.Time) {
	switch {
	case status.succeeded():
		life.WellAt = cmp.Or(life.WellAt, at)
	case !status.ready():
		if life.WellAt.After(at) {
			life.WellAt = time.Time{}
		}
	case life.WellAt.IsZero():
		since := status.readySince(at)
		life.ReadyAt = cmp.Or(life.ReadyAt, since)
		spec := object.Field(pod, "spec")
		if policy := object.Text(spec, "restartPolicy"); policy != "" && policy != "Always" {
			return
		}
		if life.WellAt = since; !strings.Contains(string(spec), `"readinessProbe"`) {
			life.WellAt = since.Add(provingTime)
		}
	}
}

func endIfOver(a *model.Symptom, status podStatus, signs []sign, at time.Time) {
	stillShown := slices.ContainsFunc(signs, func(shown sign) bool { return shown.effect == a.Effect })
	switch {
	case !a.EndedAt.IsZero():
	case status.ready() || status.succeeded():
		a.EndedAt, a.Passed = at, true
	case status.failed():
		a.EndedAt = at
	case symptom.Of(a.Effect).IsWait() && a.Effect != model.EffectNotReady && !stillShown:
		a.EndedAt, a.Passed = at, true
	}
}

// note takes a sign in, as a new ailment or as the return of one.
func (p *podHealth) note(s inspection, shown sign, status podStatus, at time.Time) {
	isGraver := func(a model.Symptom) bool { return !symptom.Of(a.Effect).Startup && a.EndedAt.IsZero() }
	if shown.effect == model.EffectNotReady && slices.ContainsFunc(p.Ailments, isGraver) {
		return
	}
	if !symptom.Of(shown.effect).Startup {
		p.Ailments = slices.DeleteFunc(p.Ailments,
			func(a model.Symptom) bool { return a.Effect == model.EffectNotReady && a.EndedAt.IsZero() })
	}
	i := slices.IndexFunc(p.Ailments, func(a model.Symptom) bool { return isSameAilment(a.Effect, shown.effect) })
	if i < 0 {
		i, p.Ailments = len(p.Ailments), append(p.Ailments, newAilment(s, shown, at))
	}
	a := &p.Ailments[i]
	if shown.effect == model.EffectCrashLoop {
		a.Effect, a.Reason = shown.effect, strings.Clone(shown.reason)
	}
	if shown.effect == model.EffectNotReady {
		a.Reason, a.Message = strings.Clone(shown.reason), "" // what it waits for last is what holds it up
	}
	a.Message = cmp.Or(a.Message, clipMessage(shown.message))
	a.FailedRunAt = clock.Later(a.FailedRunAt, shown.failedRunAt)
	if shown.once || status.failed() {
		a.EndedAt = cmp.Or(a.EndedAt, at)
	} else {
		a.EndedAt, a.Passed = time.Time{}, false
	}
}

// isSameAilment takes a crash and the crash loop that it turns into for one.
func isSameAilment(a, b model.Effect) bool {
	isCrash := func(effect model.Effect) bool {
		return effect == model.EffectCrashed || effect == model.EffectCrashLoop
	}
	return a == b || isCrash(a) && isCrash(b)
}

func (p *podHealth) end(s inspection, deletion *timeline.Write) {
	if len(p.Ailments) == 0 {
		return
	}
	asked := cmp.Or(s.Deleter(), deletion)
	life := &model.PodLife{}
	if open := s.memory.Profile.Open; open != nil {
		life = open.Pod
	}
	for _, a := range p.Ailments {
		if a.EndedAt.IsZero() && asked != nil {
			a.EndedAt = asked.At
		}
		emitAilment(s, a, life)
	}
	*p = podHealth{}
}

// emitAilment leaves out the wait of an ordinary start.
func emitAilment(s inspection, a model.Symptom, life *model.PodLife) {
	hadServed := !life.ReadyAt.IsZero() && life.ReadyAt.Before(a.StartedAt)
	if symptom.Of(a.Effect).Startup && !hadServed && !a.EndedAt.IsZero() && a.EndedAt.Sub(a.StartedAt) < quickStart {
		return
	}
	a.References = reference.All(s.Object(), s.Document().Body)
	if a.Effect == model.EffectUnschedulable {
		// The node that it got in the end is no more to blame than any other.
		a.References = slices.DeleteFunc(a.References, func(r model.Reference) bool { return r.Role == model.RoleNode && r.Name != "" })
	}
	s.emitFact(model.Fact{Symptom: &a})
}

func newAilment(s inspection, shown sign, at time.Time) model.Symptom {
	a := model.Symptom{
		Effect: shown.effect, StartedAt: at, Evidence: s.Certainty(), Reason: strings.Clone(shown.reason),
		Subject: strings.Clone(shown.subject),
	}
	for _, list := range []string{"initContainers", "containers"} {
		container := object.SpecPath.Field(list).Item(`[name="` + shown.container + `"]`)
		if a.Effect == model.EffectImagePull {
			a.Webhook = cmp.Or(a.Webhook, s.Field(container.Field("image")).Webhook)
		}
		limit := s.Field(container + memoryLimit)
		if a.Effect == model.EffectOOMKilled && limit.By != nil && (limit.Origin == model.OriginWebhook || !limit.By.Creates) {
			a.LimitedBy = limit.By.AuditID
		}
	}
	return a
}

// clipMessage keeps the start of a message, where the names are, and lets go of the body that it was a part of.
func clipMessage(message string) string {
	const longest = 600
	return strings.Clone(strings.ToValidUTF8(message[:min(len(message), longest)], ""))
}

// revisionIn is the name of the template that a pod was made from.
func revisionIn(pod model.Value) string {
	owner := gjson.Get(string(object.Field(pod, "metadata", "ownerReferences")), "#(controller==true)")
	switch owner.Get("kind").Str {
	case "StatefulSet":
		return strings.Clone(object.Text(pod, "metadata", "labels", "controller-revision-hash"))
	case "DaemonSet":
		return strings.Clone(object.Text(pod, "metadata", "labels", "pod-template-generation"))
	case "ReplicaSet":
		return strings.Clone(owner.Get("name").Str)
	}
	return ""
}
