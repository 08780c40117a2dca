// Package alert delivers reports and alerts: it knows each team's webhook, and what was already sent there.
package alert

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/fieldtrail/fieldtrail/reports/contested"
)

// Format is the shape of a message's JSON.
type Format string

const (
	// Auto is Slack for Slack's own hosts, and JSON for all others.
	Auto Format = "auto"
	// Slack is what Slack's incoming webhooks take.
	Slack Format = "slack"
	// JSON is for any other receiver.
	JSON Format = "json"
)

// Message is a report or an alert.
type Message interface {
	SlackMessage(contested.MessageOptions) ([]byte, error)
	JSONMessage(contested.MessageOptions) ([]byte, error)
}

// Destination is where messages go, and how they look.
type Destination struct {
	Webhooks []*Webhook
	Format   Format
	contested.MessageOptions
}

// Post sends a message to all webhooks at once, so that none waits for another.
func (d Destination) Post(ctx context.Context, m Message) error {
	failures := make([]error, len(d.Webhooks))
	var posts sync.WaitGroup
	for i := range d.Webhooks {
		posts.Go(func() { failures[i] = d.postTo(ctx, i, m) })
	}
	posts.Wait()
	return errors.Join(failures...)
}

// postTo sends a message to the webhook at an index.
func (d Destination) postTo(ctx context.Context, index int, m Message) error {
	webhook, compose := d.Webhooks[index], m.JSONMessage
	if d.Format == Slack || d.Format == Auto && webhook.IsSlack() {
		compose = m.SlackMessage
		if err := webhook.slackPace.Wait(ctx); err != nil {
			return err
		}
	}
	body, err := compose(d.MessageOptions)
	if err == nil {
		err = webhook.Post(ctx, body)
	}
	if err != nil && len(d.Webhooks) > 1 {
		return fmt.Errorf("--notify number %d: %w", index+1, err)
	}
	return err
}
