package cmd

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
)

// completeFrom offers what list finds in the database. A shell has nowhere to show an error, so one means no offers.
func (a *app) completeFrom(
	command *cobra.Command, typed string, list func(context.Context, query.Source) ([]string, error),
) ([]string, cobra.ShellCompDirective) {
	var offers []string
	err := a.ask(command.Context(), func(source query.Source) (err error) {
		offers, err = list(command.Context(), source)
		return err
	})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	offers = slices.DeleteFunc(offers, func(offer string) bool {
		return !strings.HasPrefix(offer, typed) || offer != spell.Sanitize(offer)
	})
	slices.Sort(offers)
	return slices.Compact(offers), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeCluster(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeFrom(command, typed, query.Clusters)
}

func (a *app) completeNamespace(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeFrom(command, typed, func(ctx context.Context, source query.Source) ([]string, error) {
		return query.Namespaces(ctx, source, a.cluster)
	})
}

// completeTarget offers types, then names, then fields if the command takes one.
func (a *app) completeTarget(s *selection, withField bool) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeFrom(command, typed, func(ctx context.Context, source query.Source) ([]string, error) {
			t, err := parseTarget(args, 0)
			if err != nil || t.name != "" && !withField {
				return nil, err
			}
			filter := query.Filter{Cluster: a.cluster}
			s.place(&filter)
			return lookup.Complete(ctx, source, filter, t.typeName, t.name, typed)
		})
	}
}

func completeReadyQuery(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var offers []string
	for _, ready := range query.ReadyQueries() {
		offers = append(offers, cobra.CompletionWithDesc(ready.Name, ready.Question))
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Long: `Print the completion script for bash, zsh, fish or powershell. It completes commands and flags,
and from the database clusters, namespaces, objects and fields.`,
		Example:   "  source <(fieldtrail completion bash)\n  fieldtrail completion fish > ~/.config/fish/completions/fieldtrail.fish",
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(command *cobra.Command, args []string) error {
			switch root := command.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, true)
			default:
				return root.GenPowerShellCompletionWithDesc(a.stdout)
			}
		},
	}
}
