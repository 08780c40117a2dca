package detect

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// tellMemberships says, at the end of the evidence, which applications have the object, so that a check can find all of theirs.
func tellMemberships(s inspection, deletion *timeline.Write) {
	if deletion != nil {
		return
	}
	for _, member := range s.Memberships() {
		s.emitFact(model.Fact{Member: &member})
	}
}
