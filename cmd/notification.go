package cmd

import (
	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/alert"
	"github.com/fieldtrail/fieldtrail/server"
)

// notification holds --notify, --notify-format and --notify-values.
type notification struct {
	urls repeated
	alert.Destination
}

// notificationFlags gives --notify no default from the environment, because help would print it.
func notificationFlags(command *cobra.Command, n *notification) {
	n.Format = alert.Auto
	command.Flags().Var(&n.urls, "notify",
		"post a summary to this `URL`, and to each if it is repeated; FIELDTRAIL_NOTIFY_URL sets the default")
	choiceVar(command, &n.Format, "notify-format", "", "`format` of the summary", alert.Auto, alert.Slack, alert.JSON)
	command.Flags().BoolVar(&n.WithValues, "notify-values", false, "let messages show the values of env, args, ConfigMaps and Helm values")
}

// settle checks the URLs, before any work is done.
func (n *notification) settle(a *app) error {
	if _, err := server.ParsePublicURL("--ui-url", n.Explorer); err != nil {
		return usagef("%w", err)
	}
	fallback := a.getenv("FIELDTRAIL_NOTIFY_URL")
	if len(n.urls) == 0 && fallback != "" {
		n.urls = repeated{fallback}
	}
	for _, url := range n.urls {
		// An empty --notify is most often a variable that was not set, and must not pass for delivery.
		webhook, err := alert.NewWebhook(url)
		if err != nil {
			return usagef("%w", err)
		}
		n.Webhooks = append(n.Webhooks, webhook)
	}
	return nil
}
