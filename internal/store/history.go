package store

import (
	"context"
	"fmt"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Positions gives a step for each of some objects.
type Positions map[int64]int

// positions is the relation p(object_id, seq), whose two parameters are Positions.args.
const positions = "(SELECT unnest($1::VARCHAR::BIGINT[]) AS object_id, unnest($2::VARCHAR::INTEGER[]) AS seq) p"

func (p Positions) args() []any {
	var ids, seqs []int64
	for id, seq := range p {
		ids, seqs = append(ids, id), append(seqs, int64(seq))
	}
	return []any{idList(ids), idList(seqs)}
}

// Rewind deletes the rows that each object emitted after its position.
func (tx *Tx) Rewind(ctx context.Context, to Positions) {
	if len(to) == 0 {
		return
	}
	tx.fail(tx.store.allowForDeletes(ctx, tx.conn))
	args := to.args()
	for _, table := range derivedTables() {
		statement := fmt.Sprintf("DELETE FROM internal.%s t USING %s WHERE t.object_id = p.object_id AND t.%s > p.seq", table.name,
			positions, table.emittedAt())
		tx.exec(ctx, statement, args...)
	}
}

// AddHistory stores an object's derived rows, except the checkpoints. It returns
// the transaction's failure, if any, so that a long analysis can stop early.
func (tx *Tx) AddHistory(id int64, h *model.History) error {
	for _, t := range tables {
		if t.addHistory != nil {
			t.addHistory(tx, id, h)
		}
	}
	return tx.err
}

// Totals counts what the database holds.
type Totals struct {
	Writes  int `json:"writes"`
	Objects int `json:"objects"`
	// Findings leaves out those of severity info.
	Findings int `json:"findings"`
}

// Totals counts what the database holds.
func (s *Store) Totals(ctx context.Context) (t Totals, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT
		(SELECT count(*) FROM internal.steps WHERE kind = 'write'),
		(SELECT count(*) FROM internal.objects WHERE name <> '' AND object_id IN (SELECT object_id FROM internal.steps)),
		(SELECT count(*) FROM internal.findings WHERE severity <> 'info')`).Scan(&t.Writes, &t.Objects, &t.Findings)
	return t, s.Explain(err)
}
