package damage

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

const (
	// mostChanges is how many changes of one write a sentence has room for.
	mostChanges = 3
	// longestQuote is how much of a message it has room for.
	longestQuote = 240
)

// proofs say how a cause is known.
var proofs = map[model.Proof]string{
	model.ProofNamed:     "It is known as the cause because the message names what it changed.",
	model.ProofField:     "It is known as the cause because it changed what such a symptom is about.",
	model.ProofRemoved:   "It is known as the cause because it took away what was then missing.",
	model.ProofCollected: "It is known as the cause because it named an owner that is not there, so the garbage collector took the object.",
	model.ProofNewPods:   "It is known as the cause because only pods made after it fail, and no other write sets them apart.",
	model.ProofUndone:    "It is known as the cause because the damage ended when it was taken back.",
	model.ProofInStep:    "It is known as the cause because the pods failed while the Service that they call was down.",
	model.ProofAdmission: "It is known as the cause because the pod's template does not have the limit that killed it.",
}

// Headline is the incident in one line.
func (i Incident) Headline() prose.Phrase {
	harm := i.befell(i.gravest())
	if f := i.Finding(); f != nil {
		return prose.Say("{} after {}", harm, i.words.Gist(*f).MidSentence())
	}
	if i.cause == nil {
		return prose.Say("{}, and the log does not show why", harm)
	}
	subject := i.words.Subject(i.cause.Object)
	if changes := i.telling(*i.cause); len(changes) == 1 && deed(*i.cause) == "changed" {
		subject = i.words.Field(i.cause.Object, changes[0].Parsed)
	} else if gravest := i.gravest(); len(gravest) == 1 && gravest[0].Object == i.cause.Object {
		subject = prose.Plain("it")
	}
	return prose.Say("{} after {} {} {}", harm, say.Name(i.cause.Actor()), deed(*i.cause), subject)
}

// Story has an item each for the damage, the cause or the suspects, the trigger, and the recovery with what is still to fear.
func (i Incident) Story() []prose.Item {
	items := []prose.Item{{Text: i.tellDamage()}, i.tellCause()}
	return append(items, prose.Items(say.NonEmpty(i.tellTrigger(), prose.Join(" ", i.tellRecovery(), i.tellRisk())))...)
}

// Paragraph is the story as one item.
func (i Incident) Paragraph() (whole prose.Item) {
	// What introduces a list comes last, so that the list follows it.
	items := i.Story()
	slices.SortStableFunc(items, func(a, b prose.Item) int { return cmp.Compare(len(a.Details), len(b.Details)) })
	for _, item := range items {
		whole.Text = prose.Join(" ", whole.Text, item.Text)
		whole.Details = append(whole.Details, item.Details...)
	}
	return whole
}

// befell words damage of one effect: "2 pods of deploy/web were OOMKilled".
func (i Incident) befell(damage []query.Effect) prose.Phrase {
	var hit, owners []model.Object
	for _, e := range damage {
		owner := e.Object
		if e.IsPod() || e.Resource == "jobs" {
			owner = e.Subject()
		}
		if !slices.Contains(hit, e.Object) {
			hit = append(hit, e.Object)
		}
		if !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	var names []prose.Phrase
	for _, owner := range owners {
		names = append(names, i.words.Subject(owner))
	}
	subject, kind := prose.List(say.Abridged(names, 3)...), symptom.Of(damage[0].Effect)
	switch first := damage[0]; {
	case first.Effect == model.EffectRefused && first.Object == first.Subject() && first.Workload != "":
		return prose.Say("the pods of {} could not be created", subject)
	case first.Effect == model.EffectRefused:
		return prose.Say("writes to {} by {} were refused", subject, say.Name(model.Actor{Username: string(first.Requester)}))
	case first.Effect == model.EffectDeleted && first.Workload != "":
		subject = prose.Say("{}, which {} needs,", subject, i.words.Subject(first.Subject()))
	case hit[0] != owners[0] && first.IsPod():
		subject = prose.Say("{} of {}", spell.Count(len(hit), "pod"), subject)
	case hit[0] != owners[0]:
		subject = prose.Say("{} of {}", spell.Count(len(hit), "run"), subject)
	}
	if len(hit) == 1 {
		return prose.Say("{} {}", subject, kind.One)
	}
	return prose.Say("{} {}", subject, kind.Many)
}

func (i Incident) tellDamage() prose.Phrase {
	fates := i.Fates()
	told := i.tellExtent(fates[0])
	var others []prose.Phrase
	for _, fate := range fates[1:] {
		others = append(others, i.befell(fate))
	}
	if len(others) > 0 {
		told = prose.Say("{} Meanwhile, {}.", told, prose.List(others...))
	}
	return prose.Join(" ", told, i.quote())
}

func (i Incident) tellExtent(damage []query.Effect) prose.Phrase {
	from, to, ended := i.extent(damage)
	end := "the period ends"
	for _, log := range i.words.Logs {
		endsEarlier := !log.Log.LastEvent.IsZero() && !log.Log.LastEvent.After(to)
		if ended || log.Cluster != damage[0].Cluster || !endsEarlier {
			continue
		}
		// A period's last event need not be the log's.
		if to = log.Log.LastEvent; i.words.Asked.Until.IsZero() || log.EndsEarly() {
			end = "the log ends"
		}
	}
	what, lasting := i.befell(damage), "for"
	if times := repeatsOf(damage); times > 1 {
		what, lasting = prose.Say("{} {}", what, say.Times(times)), "in"
	}
	duration := spell.Duration(to.Sub(from))
	switch {
	case damage[0].Effect == model.EffectPodDeleted || ended && to.Equal(from):
		return prose.Say("At {}, {}.", i.words.Moment(from), i.befell(damage))
	case ended:
		return prose.Say("From {}, {} {} {}.", i.words.Moment(from), what, lasting, duration)
	}
	return prose.Say("From {}, {}, and it is not over when {}, {} later.", i.words.Moment(from), what, end, duration)
}

// repeatsOf is how often the same thing befell the first object.
func repeatsOf(damage []query.Effect) (times int) {
	for _, e := range damage {
		if e.Object == damage[0].Object {
			times++
		}
	}
	return times
}

// quote gives the message that tells most: the server's and the kubelet's own words usually name the culprit.
func (i Incident) quote() prose.Phrase {
	var best *query.Effect
	for n, e := range i.damage {
		kind := symptom.Of(e.Effect)
		saysMore := e.Message != "" && (!kind.Startup || e.Reason == "NodeNotReady")
		if saysMore && (best == nil || kind.Eloquent && !symptom.Of(best.Effect).Eloquent) {
			best = &i.damage[n]
		}
	}
	if best == nil {
		return nil
	}
	message := prose.Code(say.Clip(best.Message, longestQuote))
	if best.Requests != nil {
		return prose.Say("The server refused {}, saying “{}”.", spell.Count(*best.Requests, "request"), message)
	}
	if best.IsPod() {
		return prose.Say("A pod's status said “{}”.", message)
	}
	return prose.Say("The status of {} said “{}”.", i.words.Subject(best.Object), message)
}

func (i Incident) tellCause() prose.Item {
	if i.cause == nil {
		return i.tellSuspects()
	}
	what := i.tellWrite(*i.cause)
	if f := i.Finding(); f != nil {
		own := *f
		own.Deploy = nil // the deploy is named below
		what = i.words.Summary(own)
		others := slices.DeleteFunc(i.telling(*i.cause), func(c query.EntryChange) bool { return c.Path == f.Path })
		if len(others) > 0 {
			what = prose.Say("{} It also changed {}.", what, changesIn(others))
		}
	}
	var doubt prose.Phrase
	if i.evidence() == model.Inferred {
		doubt = prose.Plain("(The tie between this write and the damage is inferred.)")
	}
	told := prose.Join(" ",
		prose.Say("The cause, at {}: {}", i.words.Moment(i.cause.At), what), say.PartOf(i.cause.Deploy),
		prose.Plain(proofs[model.Proof(i.gravest()[0].Proof)]), doubt,
		prose.Say("The audit id is {}.", prose.Code(say.Clip(i.cause.AuditID, say.LongestName))))
	return prose.Item{Text: told, Details: i.tellWhoAdmits()}
}

func deed(write query.Entry) string {
	switch {
	case write.Created:
		return "created"
	case write.Subresource == "eviction":
		return "evicted"
	case isDeletion(write):
		return "deleted"
	case isRestart(write):
		return "restarted"
	}
	return "changed"
}

// isRestart recognises kubectl rollout restart.
func isRestart(write query.Entry) bool {
	isStamp := func(c query.EntryChange) bool { return c.Parsed.Key() == "kubectl.kubernetes.io/restartedAt" }
	isMore := func(c query.EntryChange) bool { return !isStamp(c) && c.Parsed.Within(model.FieldPath("spec")) }
	return slices.ContainsFunc(write.Changes, isStamp) && !slices.ContainsFunc(write.Changes, isMore)
}

func (i Incident) tellWrite(write query.Entry) prose.Phrase {
	told := prose.Say("{} {} {}", say.Who(write.Actor()), deed(write), i.words.Subject(write.Object))
	if changes := i.telling(write); len(changes) > 0 && deed(write) == "changed" {
		return prose.Say("{}: {}.", told, changesIn(changes))
	}
	return told.Then(prose.Plain("."))
}

func changesIn(changes []query.EntryChange) prose.Phrase {
	var phrases []prose.Phrase
	for _, c := range changes {
		phrases = append(phrases, prose.Say("{} {}", prose.Code(say.ShortPath(c.Parsed)), say.Contrast(c.Old, c.New)))
	}
	return prose.List(say.Abridged(phrases, mostChanges)...)
}

func (i Incident) tellTrigger() prose.Phrase {
	if i.trigger == nil {
		return nil
	}
	return prose.Join(" ", prose.Say("The trigger, at {}: {}", i.words.Moment(i.trigger.At), i.tellWrite(*i.trigger)),
		prose.Plain("That only set off what the cause had prepared."))
}

func (i Incident) tellRecovery() prose.Phrase {
	if i.recovery != nil {
		told := prose.Say("The recovery, at {}: {}", i.words.Moment(i.recovery.At), i.tellWrite(*i.recovery))
		return prose.Join(" ", told, say.PartOf(i.recovery.Deploy))
	}
	if from, to, ended := i.extent(i.gravest()); ended && to.After(from) && !i.IsScaleDown() {
		return prose.Plain("No write in the log is tied to its end.")
	}
	return nil
}

// Turn is a moment at which damage began, or at which an outage ended.
type Turn struct {
	At   time.Time
	Text prose.Phrase
	// Damage is what began or ended.
	Damage []query.Effect
}

// Turns lists the incident's, for a timeline.
func (i Incident) Turns() (turns []Turn) {
	for _, fate := range i.Fates() {
		from, to, ended := i.extent(fate)
		turns = append(turns, Turn{from, prose.Say("{} {}.", say.Tag("damage"), i.befell(fate)), fate})
		isOutage := fate[0].Effect == model.EffectNoEndpoints || fate[0].Effect == model.EffectUnavailable
		if ended && isOutage {
			turns = append(turns, Turn{to, prose.Say("{} {} served again.", say.Tag("recovery"), i.words.Subject(fate[0].Object)), fate})
		}
	}
	return turns
}
