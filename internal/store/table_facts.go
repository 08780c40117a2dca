package store

import (
	"github.com/cespare/xxhash/v2"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func init() {
	// Only the stage that joins objects reads a fact, and it does so in Go, so one column of JSON holds any of them.
	declareDerived("facts", func(h *model.History) []model.Fact { return h.Facts }, func(r *row, fact *model.Fact) {
		text := jsonText(fact)
		r.integer("emitted_at", fact.EmittedAt)
		r.bigint("digest", int64(xxhash.Sum64String(fact.Object.Group+" "+fact.Object.String()+" "+text)))
		r.boolean("eventful", fact.IsEventful())
		r.prose("fact", text)
	})
	declareDerived("controllers", func(h *model.History) []model.Object { return h.Controllers }, func(r *row, owner *model.Object) {
		r.integer("emitted_at", model.AtEnd)
		r.name("owner_group", owner.Group)
		r.name("owner_resource", owner.Resource)
		r.name("owner_name", owner.Name)
	})
}
