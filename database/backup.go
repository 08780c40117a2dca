package database

import (
	"context"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/store"
)

// Freeze is store.Freeze at a moment when all evidence is analyzed, if that can be had
// without holding up a batch for long. Otherwise the copy says what it lacks.
func (p *Pipeline) Freeze(ctx context.Context) (*store.Frozen, error) {
	const longestHoldUp = 2 * time.Second
	p.deriving.Lock()
	defer p.deriving.Unlock()
	if p.analyze(ctx) == nil {
		p.flushing.Lock()
		defer p.flushing.Unlock()
		briefly, cancel := context.WithTimeout(ctx, longestHoldUp)
		defer cancel()
		_ = p.analyze(briefly) // what it leaves stays pending
	}
	return p.store.Freeze(ctx)
}
