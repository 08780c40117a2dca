package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
)

const (
	firstWindow  = time.Hour
	widestWindow = 24 * time.Hour
	// mostCutInARow tells a service that is failing from a burst of entries.
	mostCutInARow = 3
)

// windows reads a service that has no paging, in windows so short that each answer is whole.
// Going on from the end of a full answer would be cheaper, but would trust it to have left out only later entries.
type windows struct {
	// ask returns at most limit entries of a period.
	ask func(ctx context.Context, p period, limit int) (answer, error)
	// usualLimit keeps answers small. highestLimit is for a window that cannot be made shorter.
	usualLimit, highestLimit int
}

type answer struct {
	entries []entry
	// partial is why entries may be missing, if any may.
	partial string
}

// tooMuchError is a refusal that a shorter window may escape.
type tooMuchError struct{ error }

func (e tooMuchError) Unwrap() error { return e.error }

func (w windows) read(ctx context.Context, p period, yield func(page) error) error {
	width, cutInARow := firstWindow, 0
	for p.length() > 0 {
		end := p.Since.Add(max(width.Truncate(tick), tick))
		window, limit := period{p.Since, clock.Earlier(end, p.Until)}, w.usualLimit
		if window.length() == tick {
			limit = w.highestLimit
		}
		got, err := w.ask(ctx, window, limit)
		_, tooMuch := errors.AsType[tooMuchError](err)
		if tooMuch && window.length() > time.Second {
			width = window.length() / 2
			continue
		}
		if err != nil {
			return err
		}
		switch {
		case got.partial == "":
			cutInARow = 0
		case window.length() > tick:
			width = narrower(window, got.entries)
			continue
		case cutInARow == mostCutInARow:
			return fmt.Errorf("the service gives only partial answers, however short the period: %s", got.partial)
		default:
			cutInARow++
		}
		if err := yield(page{entries: got.entries, end: window.Until, cut: got.partial != ""}); err != nil {
			return err
		}
		p.Since, width = window.Until, w.nextWidth(window.length(), len(got.entries))
	}
	return nil
}

// narrower is the width to try after a window that gave some of its entries: half, or
// less if they lie early. A burst at one moment is found at once, and not by halving.
func narrower(window period, entries []entry) time.Duration {
	if len(entries) == 0 {
		return window.length() / 2
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.at.Compare(b.at) })
	middle := entries[len(entries)/2].at
	if middle.Sub(entries[len(entries)/4].at) < tick {
		return min(middle.Sub(window.Since), window.length()-tick)
	}
	return min(middle.Sub(window.Since), window.length()/2)
}

// nextWidth aims at an answer that is two thirds full, and widens by steps, since a lull says little.
func (w windows) nextWidth(last time.Duration, entries int) time.Duration {
	growth := min(float64(w.usualLimit)*2/3/float64(max(entries, 1)), 8)
	return min(time.Duration(float64(last)*growth)+tick, widestWindow)
}
