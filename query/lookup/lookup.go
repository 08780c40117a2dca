// Package lookup works out which object, field, actor or scope a user's words
// mean, and what they may have meant if nothing fits.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// Resolve narrows a filter to the object, or without a name the resource, that a user's words mean.
// It fails on a name that the database does not have. The note says so if it had to choose.
func Resolve(
	ctx context.Context, source query.Source, filter query.Filter, typeName, name string,
) (_ query.Filter, note string, err error) {
	if filter, err = withActor(ctx, source, filter); err != nil {
		return filter, "", err
	}
	if name == "" {
		err = checkScope(ctx, source, filter)
		if err == nil && typeName != "" {
			filter.Object, err = findResource(ctx, source, filter, typeName)
		}
		return filter, "", err
	}
	var others []string
	filter.Object, err = findObject(ctx, source, filter, typeName, name)
	if err == nil && filter.Object.Cluster == "" {
		others, err = namesakes(ctx, source, filter, filter.Object)
	}
	filter.Namespace, filter.Namespaces = "", nil
	if len(others) > 0 {
		note = fmt.Sprintf("This is the %s that was ingested without --cluster. There is another in %s; ask about it with --cluster.",
			spell.Object(filter.Object), strings.Join(others, " and in "))
	}
	return filter, note, err
}

// Object narrows a filter to the one object that the first arguments name, as TYPE/NAME, TYPE NAME or NAME, and returns the rest.
// Given only a TYPE, it narrows it to that resource.
func Object(
	ctx context.Context, source query.Source, filter query.Filter, args []string,
) (_ query.Filter, rest []string, note string, err error) {
	typeName, name, typed := strings.Cut(args[0], "/")
	rest = args[1:]
	if !typed {
		known, err := IsKnownType(ctx, source, typeName)
		switch {
		case err != nil:
			return filter, nil, "", err
		case !known:
			typeName, name = "", typeName
		case len(rest) > 0:
			name, rest = rest[0], rest[1:]
		}
	}
	filter, note, err = Resolve(ctx, source, filter, typeName, name)
	if err == nil && typeName == "" && note == "" {
		note = fmt.Sprintf("Reading %s as %s.", name, arguments([]model.Object{filter.Object})[0])
	}
	return filter, rest, note, err
}

// nameError says that a name fits nothing in the database, or several things.
type nameError struct {
	Problem string
	// Choices are what the user may have meant, spelt as arguments.
	Choices []string
}

const mostChoices = 12

func (e *nameError) Error() string {
	lines := append([]string{e.Problem}, e.Choices[:min(len(e.Choices), mostChoices)]...)
	if len(e.Choices) > mostChoices {
		lines = append(lines, fmt.Sprintf("and %d more", len(e.Choices)-mostChoices))
	}
	for i, line := range lines {
		lines[i] = spell.Sanitize(line) // a name may hold a newline
	}
	return strings.Join(lines, "\n  ")
}

// missingError is a nameError for a name that fits nothing.
type missingError struct{ *nameError }

// IsNotFound reports whether an error says that the database has nothing by some name.
func IsNotFound(err error) bool { return errors.As(err, new(missingError)) }

// notFound suggests near names if there are any, and otherwise the next step.
func notFound(problem string, near []string, otherwise string) error {
	if len(near) == 0 {
		return missingError{&nameError{Problem: problem + "; " + otherwise}}
	}
	return missingError{&nameError{problem + "; did you mean:", near}}
}

// ReadyQuery finds a ready query by its name.
func ReadyQuery(name string) (query.ReadyQuery, error) {
	var known []string
	for _, ready := range query.ReadyQueries() {
		if ready.Name == name {
			return ready, nil
		}
		known = append(known, ready.Name)
	}
	return query.ReadyQuery{}, notFound(fmt.Sprintf("there is no ready query %q", name), nearest(name, known),
		"`fieldtrail query --list` lists them")
}
