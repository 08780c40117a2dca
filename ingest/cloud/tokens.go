package cloud

import (
	"context"
	"errors"
	"slices"
)

// listing asks for the page of a period that a token names, or for the first. Entries
// come in order of time, and only the last page has no next.
type listing func(ctx context.Context, p period, token string) (entries []entry, next string, err error)

// read follows the tokens. An empty page may have a next, and ends nothing.
func (list listing) read(ctx context.Context, p period, yield func(page) error) error {
	var held []entry
	for token, reached := "", p.Since; ; {
		entries, next, err := list(ctx, p, token)
		if err != nil {
			return err
		}
		held = append(held, entries...)
		if next == "" {
			return yield(page{entries: held, end: p.Until})
		}
		if next == token {
			return staleError{errors.New("the service answers with the same page over and over; try again later")}
		}
		token = next
		if len(entries) == 0 {
			continue
		}
		// The last tick may go on in the next page, and the parts of a split entry must be read together.
		end := held[len(held)-1].at.UTC().Truncate(tick)
		if !end.After(reached) || !end.Before(p.Until) {
			continue
		}
		whole := slices.IndexFunc(held, func(e entry) bool { return !e.at.Before(end) })
		if err := yield(page{entries: held[:whole], end: end}); err != nil {
			return err
		}
		held, reached = slices.Clone(held[whole:]), end
	}
}
