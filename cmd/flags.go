package cmd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// The flags that several commands take are declared here, once, so that each means the same everywhere.

// choice is a flag that takes one word of a few.
type choice[T ~string] struct {
	value   *T
	allowed []T
}

// choiceVar adds a flag that takes one of the allowed words. *value is its default.
func choiceVar[T ~string](command *cobra.Command, value *T, name, shorthand, usage string, allowed ...T) {
	command.Flags().VarP(choice[T]{value, allowed}, name, shorthand, usage+": "+strings.Join(words(allowed), ", "))
	completeFlag(command, name, cobra.FixedCompletions(words(allowed), cobra.ShellCompDirectiveNoFileComp))
}

func (c choice[T]) Type() string   { return "string" }
func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Set(text string) error {
	word := T(strings.ToLower(text))
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("want one of %s", strings.Join(words(c.allowed), ", "))
	}
	*c.value = word
	return nil
}

// choices is a flag that takes some words of a few, with commas between them or by being repeated.
type choices[T ~string] struct {
	values  *[]T
	allowed []T
}

func (c choices[T]) Type() string   { return "strings" }
func (c choices[T]) String() string { return strings.Join(words(*c.values), ",") }

func (c choices[T]) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		var value T
		if err := (choice[T]{&value, c.allowed}).Set(strings.TrimSpace(word)); err != nil {
			return err
		}
		if !slices.Contains(*c.values, value) {
			*c.values = append(*c.values, value)
		}
	}
	return nil
}

// repeated is a flag that may be given several times. It does not print its values, which may be credentials.
type repeated []string

func (r *repeated) Type() string   { return "string" }
func (r *repeated) String() string { return "" }

func (r *repeated) Set(text string) error {
	if !slices.Contains(*r, text) {
		*r = append(*r, text)
	}
	return nil
}

// single is a flag that refuses a second value, which would silently take the place of the first.
type single struct{ value *string }

func (s single) Type() string   { return "string" }
func (s single) String() string { return *s.value }

func (s single) Set(text string) error {
	if *s.value != "" && *s.value != text {
		return fmt.Errorf("this command takes only one, and %q came first", *s.value)
	}
	*s.value = text
	return nil
}

func words[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag is misspelt in the source
	}
}

// namespaceFlags adds -n and -A to a command that takes one namespace. *namespace stays empty unless -n is given.
func (a *app) namespaceFlags(command *cobra.Command, namespace *string) {
	a.namespaceVar(command, single{namespace}, "only this `namespace`")
}

// namespaceList takes namespaces, with commas between them or by repeating the flag.
type namespaceList struct{ repeated }

func (l *namespaceList) String() string { return strings.Join(l.repeated, ",") }

func (l *namespaceList) Set(text string) error {
	for _, namespace := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) {
		_ = l.repeated.Set(namespace) // it takes any text
	}
	return nil
}

func (a *app) namespaceVar(command *cobra.Command, value pflag.Value, usage string) {
	command.Flags().VarP(value, "namespace", "n", usage)
	command.Flags().BoolP("all-namespaces", "A", false, "every namespace, as without -n")
	command.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	completeFlag(command, "namespace", a.completeNamespace)
}

func (a *app) failOnFlag(command *cobra.Command) {
	const usage = "exit 3 on findings of this `severity` or above, and 4 if some could not have been seen"
	choiceVar(command, &a.failOn, "fail-on", "", usage, model.Severities()...)
}

func showValuesFlag(command *cobra.Command, show *bool) {
	command.Flags().BoolVar(show, "show-values", false, "show every value, even one that may be a credential")
}

var flagClash = regexp.MustCompile(`none of the others can be; \[(.*)\] were all set`)

// rewordClash puts cobra's error for flags that exclude each other into plain words.
func rewordClash(err error) error {
	clash := flagClash.FindStringSubmatch(err.Error())
	if clash == nil {
		return err
	}
	return fmt.Errorf("--%s do not go together; give only one", strings.ReplaceAll(clash[1], " ", " and --"))
}
