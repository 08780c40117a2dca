package timeline

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// patchingManagers never apply server-side, even when they send a whole manifest.
var patchingManagers = []string{model.ClientSideManager, model.EditManager, model.PatchManager}

// read works out what an observation tells of its request by itself.
func (k *knowledge) read(o *model.Observation) *Request {
	by := &Write{
		At: o.Time(), AuditID: o.AuditID, Actor: record.ActorOf(o, managerOf(o)),
		Operation: model.OperationUpdate, Subresource: o.Subresource, Evidence: model.Observed,
		Creates: creates(o),
	}
	by.Method = k.methodOf(o, by.Manager)
	mayBeApply := o.Request == model.Absent && (o.FieldManager != "" || o.QueryLost && o.Response == model.Absent)
	switch {
	case by.Method == model.MethodApply:
		by.Operation = model.OperationApply
		if !o.QueryLost {
			by.Forced = new(o.Force != nil && *o.Force)
		}
	case by.Method == model.MethodPatch && mayBeApply:
		by.Operation = ""
	}
	if k.APIVersion == "" {
		k.followIn(o.Version)
	}
	return &Request{Observation: o, By: by}
}

// managerOf names the manager as the server does.
func managerOf(o *model.Observation) string {
	if o.FieldManager != "" || o.QueryLost {
		return o.FieldManager
	}
	return managerFromAgent(o.UserAgent)
}

func managerFromAgent(userAgent string) string {
	const maxBytes = 128
	prefix, _, _ := strings.Cut(userAgent, "/")
	var name strings.Builder
	name.Grow(min(len(prefix), maxBytes))
	for _, r := range prefix {
		if name.Len()+len(string(r)) > maxBytes {
			break
		}
		if unicode.IsPrint(r) {
			name.WriteRune(r)
		}
	}
	return cmp.Or(name.String(), "unknown")
}

func (k *knowledge) methodOf(o *model.Observation, manager string) model.Method {
	switch o.Verb {
	case model.VerbDelete, model.VerbDeleteCollection:
		return model.MethodDelete
	case model.VerbUpdate:
		return model.MethodUpdate
	case model.VerbCreate:
		applies := manager == model.ClientSideManager || o.QueryLost && k.deployers.LastApplied(o.Request) != model.Absent
		if applies && o.Subresource == "" {
			return model.MethodClientSideApply
		}
		return model.MethodCreate
	case model.VerbPatch:
	}
	return k.methodOfPatch(o, manager)
}

// methodOfPatch tells the kinds of patch apart, which the log never does.
func (k *knowledge) methodOfPatch(o *model.Observation, manager string) model.Method {
	mayApply := (o.FieldManager != "" || o.QueryLost) && !slices.Contains(patchingManagers, manager)
	switch {
	case o.Force != nil || len(o.Conflicts) > 0 || o.Code == http.StatusCreated:
		return model.MethodApply
	case strings.HasPrefix(string(o.Request), "["):
		return model.MethodJSONPatch
	case mayApply && isManifest(o.Request):
		return model.MethodApply
	case o.Subresource == "" && k.deployers.AppliesClientSide(manager, o.Request):
		return model.MethodClientSideApply
	case hasDirectives(o.Request):
		return model.MethodStrategicPatch
	case o.Request != model.Absent && k.job.Schema != nil:
		return model.MethodMergePatch
	}
	return model.MethodPatch
}

func isManifest(body model.Value) bool {
	return object.Field(body, "kind") != model.Absent && object.Field(body, "apiVersion") != model.Absent &&
		!strings.Contains(string(body), `"managedFields":[`) && !hasDirectives(body)
}

var directives = []string{`"$patch":`, `"$retainKeys":`, `"$setElementOrder/`, `"$deleteFromPrimitiveList/`}

func hasDirectives(patch model.Value) bool {
	return strings.Contains(string(patch), `"$`) &&
		slices.ContainsFunc(directives, func(directive string) bool { return strings.Contains(string(patch), directive) })
}

// stores is false for the subresources that act without storing, such as exec and token.
func stores(r *Request) bool {
	return returnsObject(r) || slices.Contains([]string{"scale", binding, eviction}, r.Subresource)
}

func returnsObject(r *Request) bool {
	return slices.Contains([]string{"", "status", "ephemeralcontainers", "resize", "finalize", "approval"}, r.Subresource)
}

func mayStore(o *model.Observation) bool {
	return o.Kind == model.Snapshot || o.Kind == model.Request && o.Succeeded() && !o.DryRun
}

// showsObject takes an observation whose bodies are loaded.
func showsObject(o *model.Observation) bool {
	return mayStore(o) && o.Response != model.Absent && o.Subresource != "scale" && !bindsOrEvicts(o)
}

func creates(o *model.Observation) bool {
	return o.Succeeded() && !o.DryRun && o.Subresource == "" && (o.Verb == model.VerbCreate || o.Code == http.StatusCreated)
}
