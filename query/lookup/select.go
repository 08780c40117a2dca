package lookup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Words are what a user gave to choose objects by.
type Words struct {
	// Args are TYPE, TYPE NAME..., or any of TYPE/NAME, a bare name, a release, a namespace and the start of an audit or finding id.
	Args []string
	// Selector is a label selector, and Release the name of a Helm release, an Argo CD Application or a Flux Kustomization.
	Selector, Release string
	// Deploy is a release's name, for its last deploy, NAME:REVISION, or the start of the id of a deploy or of one of its writes.
	Deploy string
	// Exact keeps a workload from bringing what belongs to it.
	Exact bool
}

// Select narrows a filter to the objects that some words mean. It fails on a word that means nothing
// in the database, so that a typo never reads as all clear. The notes say how it read them.
func Select(ctx context.Context, source query.Source, filter query.Filter, words Words) (_ query.Filter, notes []string, err error) {
	s := &selector{ctx: ctx, source: source, filter: filter}
	if err := s.readArgs(words.Args); err != nil {
		return filter, s.notes, err
	}
	if words.Release != "" {
		objects, err := s.released(words.Release)
		if err := s.keep("--release "+words.Release, objects, err); err != nil {
			return filter, s.notes, err
		}
	}
	if words.Selector != "" {
		objects, err := s.labelled(words.Selector)
		if err := s.keep("-l "+words.Selector, objects, err); err != nil {
			return filter, s.notes, err
		}
	}
	if words.Deploy != "" {
		objects, err := s.deployed(words.Deploy)
		err = s.keep("--deploy "+words.Deploy, objects, err)
		return s.filter, s.notes, err
	}
	// A type says what is wanted, and an id is about one write.
	isType := s.filter.Object.Resource != "" && s.filter.Object.Name == ""
	bringsMore := !words.Exact && !isType && s.filter.AuditID+s.filter.Path == ""
	if bringsMore {
		err = s.addRelated()
	}
	if s.filter.Object.Name != "" && len(s.filter.Objects) == 1 {
		s.filter.Objects = nil
	}
	if bringsMore && err == nil {
		err = s.addCauses()
	}
	return s.filter, s.notes, err
}

type selector struct {
	ctx    context.Context
	source query.Source
	filter query.Filter
	notes  []string
}

func (s *selector) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// objects lists those that meet a condition in the filter's cluster and namespaces.
func (s *selector) objects(params query.Params, condition string) ([]model.Object, error) {
	return query.Select[model.Object](s.ctx, s.source, query.Statement{SQL: `
		SELECT DISTINCT cluster, api_group, resource, namespace, name FROM steps
		WHERE name <> '' AND ` + placeCondition(params, s.filter) + ` AND ` + condition + ` ORDER BY ALL`, Params: params})
}

func (s *selector) readArgs(args []string) (err error) {
	typeName := ""
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		known, err := IsKnownType(s.ctx, s.source, args[0])
		if err != nil {
			return err
		}
		if known {
			typeName, args = args[0], args[1:]
		}
	}
	if len(args) == 0 {
		s.filter, _, err = Resolve(s.ctx, s.source, s.filter, typeName, "")
		return err
	}
	var named []model.Object
	for _, arg := range args {
		if typeName != "" {
			arg = typeName + "/" + arg
		}
		objects, err := s.read(arg, len(args) == 1)
		if err != nil {
			return err
		}
		named = append(named, objects...)
		s.filter.Selection = strings.TrimSpace(s.filter.Selection + " " + arg)
	}
	if s.filter, err = withActor(s.ctx, s.source, s.filter); err != nil {
		return err
	}
	s.filter.Objects = distinct(named)
	if len(s.filter.Objects) == 1 && named[0].Name != "" {
		s.filter.Object = named[0]
	}
	// As in kubectl, a namespace does not hide what is cluster-scoped.
	if s.filter.Object.Name != "" || slices.ContainsFunc(named, func(o model.Object) bool { return o.Namespace == "" }) {
		s.filter.Namespace, s.filter.Namespaces = "", nil
	}
	if len(s.filter.Objects) < 2 {
		s.filter.Selection = ""
	}
	return nil
}

// read finds the objects that one argument means. One that stands alone may narrow the filter in other ways.
func (s *selector) read(arg string, alone bool) ([]model.Object, error) {
	if typeName, name, typed := strings.Cut(arg, "/"); typed {
		params := query.Params{"name": name}
		if len(s.filter.Namespaces) > 0 {
			if found, err := s.objects(params, "name = $name AND "+isType(params, typeName)); err != nil || len(found) > 0 {
				return found, err
			}
		}
		one, note, err := Resolve(s.ctx, s.source, s.filter, typeName, name)
		if note != "" {
			s.notef("%s", note)
		}
		return []model.Object{one.Object}, err
	}
	found, err := s.objects(query.Params{"name": arg}, bareName)
	if err == nil && len(found) == 0 {
		found, err = s.released(arg)
	}
	if err != nil || len(found) > 0 {
		s.notef("Reading %s as %s.", arg, listed(arguments(slices.Concat(
			workloadsAmong(found), slices.DeleteFunc(slices.Clone(found), isWorkload))), 2))
		return found, err
	}
	if alone {
		if found, ok, err := s.readScope(arg); ok || err != nil {
			return found, err
		}
	}
	if err := checkScope(s.ctx, s.source, s.filter); err != nil {
		return nil, err
	}
	return nil, unknownWord(s.ctx, s.source, s.filter, arg)
}

// bareName keeps the objects that a name without a type can mean.
var bareName = "name = $name AND resource <> 'namespaces' AND " + clause.HasHistory

// readScope reads an argument as a namespace or an id.
func (s *selector) readScope(arg string) (objects []model.Object, ok bool, err error) {
	namespaces, err := query.Namespaces(s.ctx, s.source, s.filter.Cluster)
	if err != nil {
		return nil, false, err
	}
	if len(s.filter.NamespaceList()) == 0 && slices.Contains(namespaces, arg) {
		s.filter.Namespace = arg
		s.notef("Reading %s as -n %[1]s.", arg)
		return nil, true, nil
	}
	objects, err = s.identified(arg)
	return objects, len(objects) > 0, err
}

// keep narrows the selection to some objects, which a flag chose.
func (s *selector) keep(flag string, objects []model.Object, err error) error {
	if err != nil {
		return err
	}
	if so := s.filter; len(so.Objects) > 0 || so.Object.Resource != "" {
		chosen := setOf(so.Objects)
		objects = slices.DeleteFunc(objects, func(o model.Object) bool {
			return !chosen[o] && (len(chosen) > 0 || o.Group != so.Object.Group || o.Resource != so.Object.Resource)
		})
	}
	if len(objects) == 0 {
		return notFound("no object here fits "+flag, nil,
			"`fieldtrail blame` shows an object's labels, and `fieldtrail query 'FROM deploys'` the releases")
	}
	s.filter.Objects, s.filter.Selection = objects, strings.TrimSpace(s.filter.Selection+" "+flag)
	return nil
}

func setOf(objects []model.Object) map[model.Object]bool {
	set := map[model.Object]bool{}
	for _, object := range objects {
		set[object] = true
	}
	return set
}

func distinct(objects []model.Object) []model.Object {
	left := setOf(objects)
	return slices.DeleteFunc(slices.Clone(objects), func(o model.Object) bool {
		defer delete(left, o)
		return !left[o]
	})
}

// listed joins the first few of some names.
func listed(names []string, few int) string {
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}
