package cause

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// strength is how closely evidence points at a suspect.
type strength int

const (
	unsupported strength = iota
	// objectNamed is an edit of an object that the message names.
	objectNamed
	// aboutIt is a change of a field that the symptom is about, and aboutWhatItSays of one that its message is about.
	aboutIt
	aboutWhatItSays
	// existenceNamed is the creation or the deletion of an object that the message names.
	existenceNamed
	// fieldNamed is a change whose key or value the message names.
	fieldNamed
)

// evidence is what points at one suspect, apart from what happened afterwards.
type evidence struct {
	strength strength
	// fields are those that it points at.
	fields []model.EditedField
	// despiteWell is set if it counts even though all was well for a while after the write.
	despiteWell bool
}

func (e evidence) proof() model.Proof {
	if e.strength == aboutIt || e.strength == aboutWhatItSays {
		return model.ProofField
	}
	return model.ProofNamed
}

// weigh finds the strongest evidence against a suspect in the symptom's message and in the catalogue's clues.
func weigh(d *damage, s *suspect, links []link) (best evidence) {
	kind := symptom.Of(d.Effect)
	consider := func(next evidence) {
		despiteWell := best.despiteWell || next.despiteWell
		if next.strength > best.strength {
			best = next
		}
		best.despiteWell = despiteWell
	}
	for _, clue := range kind.Clues {
		consider(followClue(clue, d, s))
	}
	if kind.Eloquent {
		consider(readMessage(d, s, links))
	}
	return best
}

// followClue reports whether a suspect is a change that the clue describes.
func followClue(clue symptom.Clue, d *damage, s *suspect) evidence {
	if !strings.Contains(d.Message, clue.Says) || !isAbout(clue, s.link) || clue.Admits && !s.link.hasAlias(d.Webhook) {
		return evidence{}
	}
	found := evidence{strength: aboutIt}
	if clue.Says != "" {
		found.strength = aboutWhatItSays
	}
	switch {
	case s.Deletes:
		// A node or a class that nothing asks for by name or label is one of many.
		isAny := (s.link.via.Role == model.RoleNode || s.link.via.Role == model.RoleClass) && s.link.via.Selector == "" && s.link.via.Name == ""
		if isAny || s.link.via.Optional || clue.Field != "" && clue.Way != symptom.Revoked {
			return evidence{}
		}
		return found
	case clue.Way == symptom.Removed:
		return evidence{}
	case clue.Field == "":
		return found
	case s.Creates && clue.Way == symptom.Revoked:
		// A binding cannot be given another role but by making it again.
		if len(s.link.until(s.At)) > 1 {
			return found
		}
		return evidence{}
	case s.Creates && clue.Says == "" && clue.Way == symptom.AnyWay && clue.Field != symptom.WholeImage:
		return evidence{} // a new object has every field, so having this one tells nothing
	}
	found.fields = where(s.standing, func(field model.EditedField) bool {
		return strings.Contains(dotted(field.Path), "."+clue.Field) && goesTheWay(clue.Way, field, d, s) && concernsSubject(d, field)
	})
	if len(found.fields) == 0 {
		return evidence{}
	}
	isDelayed := clue.Delayed || clue.Way == symptom.Lowered || clue.Way == symptom.Raised
	found.despiteWell = !s.Creates && (clue.Lingers || isDelayed && d.StartedAt.Sub(s.At) < aftermath)
	return found
}

func isAbout(clue symptom.Clue, l link) bool {
	if clue.Resource == "" && clue.Role == "" {
		return l.own() || l.via.Role == model.RoleAddressed
	}
	return (clue.Resource == "" || clue.Resource == l.Resource) && (clue.Role == "" || clue.Role == l.via.Role)
}

// concernsSubject leaves out the fields of other containers than the one that failed, and other images.
func concernsSubject(d *damage, field model.EditedField) bool {
	path := field.Path.String()
	isPulled := d.Effect == model.EffectImagePull && field.Path.Key() == "image"
	switch {
	case isPulled && symptom.BlamesRegistry(d.Message) && repositoryOf(field.Old) == repositoryOf(field.New):
		return false // any other tag would have fared the same
	case d.Subject == "" || d.pod == nil || !strings.Contains(path, `ontainers[name="`):
		return true
	case isPulled:
		// The runtime may report the image with its default registry and tag filled in.
		return strings.Contains(d.Subject, textOf(field.New)) || strings.Contains(d.Message, textOf(field.New))
	}
	return d.Effect == model.EffectImagePull || strings.Contains(path, `ontainers[name="`+d.Subject+`"]`)
}

var tagAndDigest = regexp.MustCompile(`(:[^:/@]+)?(@.*)?$`)

func repositoryOf(image model.Value) string { return tagAndDigest.ReplaceAllString(textOf(image), "") }

func goesTheWay(way symptom.Way, field model.EditedField, d *damage, s *suspect) bool {
	switch way {
	case symptom.Lowered:
		return field.New != model.Absent && (field.Old == model.Absent || direction(field) < 0)
	case symptom.Raised:
		return goesUp(field)
	case symptom.Dropped:
		return field.New == model.Absent
	case symptom.Revoked:
		if field.Path.Key() == "rules" {
			return grants(field.Old, d) && !grants(field.New, d)
		}
		return s.link.lapsed
	case symptom.AnyWay, symptom.Removed:
	}
	return true
}

func goesUp(field model.EditedField) bool {
	return field.New != model.Absent && (field.Old == model.Absent || direction(field) > 0)
}

// direction is 1 for a quantity that rose, -1 for one that fell, and else 0.
func direction(field model.EditedField) int {
	before, errBefore := resource.ParseQuantity(textOf(field.Old))
	after, errAfter := resource.ParseQuantity(textOf(field.New))
	if errBefore != nil || errAfter != nil {
		return 0
	}
	return after.Cmp(before)
}

func textOf(value model.Value) string { return gjson.Parse(string(value)).String() }

// addsTaint reports whether a node's list of taints gained one that is not the mirror of its conditions.
func addsTaint(field model.EditedField) bool {
	spelt := func(list model.Value) (taints []string) {
		for _, taint := range gjson.Parse(string(list)).Array() {
			taints = append(taints, taint.Get("[key,value,effect]").Raw)
		}
		return taints
	}
	before := spelt(field.Old)
	return slices.ContainsFunc(spelt(field.New), func(taint string) bool {
		return !slices.Contains(before, taint) && !strings.Contains(taint, "PreferNoSchedule")
	})
}

// grants reports whether a role's rules allow the request that was refused.
func grants(rules model.Value, d *damage) bool {
	lists := func(rule gjson.Result, member, wanted string) bool {
		return slices.ContainsFunc(rule.Get(member).Array(), func(item gjson.Result) bool { return item.Str == wanted || item.Str == "*" })
	}
	resource, subresource, _ := strings.Cut(d.Subject, "/")
	resource, group, _ := strings.Cut(resource, ".")
	resource = strings.TrimSuffix(resource+"/"+subresource, "/")
	return slices.ContainsFunc(gjson.Parse(string(rules)).Array(), func(rule gjson.Result) bool {
		forThisName := !rule.Get("resourceNames").Exists() || lists(rule, "resourceNames", d.hit.Name)
		forThisObject := lists(rule, "apiGroups", group) && lists(rule, "resources", resource) && forThisName
		return forThisObject && lists(rule, "verbs", string(d.Refusals.Verb))
	})
}

// isOld reports whether a write is so old that something else may have changed since.
func isOld(s *suspect, d *damage) bool { return d.StartedAt.Sub(s.At) > 24*time.Hour }
