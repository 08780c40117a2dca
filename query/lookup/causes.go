package lookup

import (
	"time"

	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// addCauses lets some objects, or a period, include the cause of the damage that befell them, wherever and whenever it was written.
// Whoever asks about the time of an outage seldom knows when its cause was made, or on what.
func (s *selector) addCauses() error {
	if s.filter.Since.IsZero() && s.filter.Object.Name == "" && len(s.filter.Objects) == 0 {
		return nil
	}
	params := query.Params{}
	startedBy := s.filter
	startedBy.Since = time.Time{}
	// Most often there is none, and the findings need not be read.
	harmful, err := query.Names(s.ctx, s.source, query.Statement{Params: params, SQL: `
		SELECT DISTINCT audit_id AS name FROM effects
		WHERE audit_id IS NOT NULL AND effect <> 'pod-deleted' AND ` + startedBy.Where(params, "started_at") + `
			AND (ended_at IS NULL OR ` + query.Filter{Since: s.filter.Since}.Where(params, "ended_at") + `)
		ORDER BY 1`})
	if err != nil || len(harmful) == 0 {
		return err
	}
	params = query.Params{"harmful": clause.JSONList(harmful)}
	causes, err := query.Names(s.ctx, s.source, query.Statement{Params: params, SQL: `
		SELECT DISTINCT audit_id AS name FROM findings
		WHERE audit_id IN (SELECT unnest($harmful::VARCHAR::JSON::VARCHAR[]))
			AND severity <> 'info' AND NOT (` + s.filter.Where(params, "ts") + `) ORDER BY 1`})
	s.filter.Causes = causes
	if len(causes) > 0 {
		s.notef("With the findings of %s that did damage here, but came earlier or went elsewhere (--exact leaves them out).",
			spell.Count(len(causes), "write"))
	}
	return err
}
