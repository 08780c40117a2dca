package query

import (
	"context"
	"iter"
	"slices"

	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// widenedAtOnce is how many whole findings are held at a time.
const widenedAtOnce = 10_000

// widened runs a statement that lists findings by finding_id, severity, state and any columns of a FindingGroup's own, and gives
// each row the rest of its finding. Whole findings are too wide for DuckDB to join and sort a long list of them within its limit.
func widened[Row any](
	ctx context.Context, source Source, filter Filter, list Statement, part func(FindingGroup) Row,
) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for page, err := range inPages(Stream[FindingGroup](ctx, source, list), widenedAtOnce) {
			if err == nil {
				page, err = widen(ctx, source, filter, page)
			}
			if err != nil {
				yield(*new(Row), err)
				return
			}
			for _, group := range page {
				if !yield(part(group), nil) {
					return
				}
			}
		}
	}
}

// widen leaves out a finding that is gone, as one may be that a running server has just derived again.
func widen(ctx context.Context, source Source, filter Filter, page []FindingGroup) ([]FindingGroup, error) {
	ids, places := make([]string, len(page)), make(map[string]int, len(page))
	for i := range page {
		ids[i], places[page[i].FindingID] = page[i].FindingID, i
	}
	for whole, err := range Stream[Finding](ctx, source, findingsAmong(filter, ids)) {
		if err != nil {
			return nil, err
		}
		listed := &page[places[whole.FindingID]]
		whole.Severity, whole.State = listed.Severity, listed.State
		listed.Finding = whole
	}
	return slices.DeleteFunc(page, func(g FindingGroup) bool { return g.Kind == "" }), nil
}

func findingsAmong(filter Filter, ids []string) Statement {
	params := Params{"ids": clause.JSONList(ids)}
	return Statement{`
		WITH found AS (FROM ` + filter.RuledFindings(params) + ` WHERE finding_id IN (SELECT unnest($ids::VARCHAR::JSON::VARCHAR[])))` +
		filter.WithFindingContext(), params}
}

// inPages gathers a stream's rows. Each page is valid until the next, and an error ends them.
func inPages[Row any](stream iter.Seq2[Row, error], size int) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		var page []Row
		for row, err := range stream {
			if err != nil {
				yield(nil, err)
				return
			}
			page = append(page, row)
			if len(page) < size {
				continue
			}
			if !yield(page, nil) {
				return
			}
			page = page[:0]
		}
		if len(page) > 0 {
			yield(page, nil)
		}
	}
}
