package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// Tx is a transaction. It is for one goroutine at a time. The methods that write
// return no error: the first failure stops them all, and fails the transaction. The rows
// that Add methods load may stay invisible, even to the transaction itself, until it ends.
type Tx struct {
	store   *Store
	conn    *sql.Conn
	loaders map[*table]*loader
	err     error
}

// View runs read in a transaction that sees the database as of one moment.
func (s *Store) View(ctx context.Context, read func(*Tx) error) error {
	return s.Explain(s.transact(ctx, false, read))
}

// Update runs write in a transaction, which is durable if Update returns nil
// and has no effect if write fails.
func (s *Store) Update(ctx context.Context, write func(*Tx) error) error {
	return s.UpdateSideBySide(ctx, []func(*Tx) error{write})
}

// UpdateSideBySide is Update for several writes at once, which must not delete or change the same rows.
// Each has a transaction of its own, so one may be durable although another fails.
func (s *Store) UpdateSideBySide(ctx context.Context, writes []func(*Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.lastFrame.Load() == 0 {
		if err := s.transact(ctx, false, func(tx *Tx) error { return tx.findLastFrame(ctx) }); err != nil {
			return s.explainWrite(err)
		}
	}
	if len(writes) > 1 {
		defer trimHeap()
	}
	var group errgroup.Group
	for _, write := range writes {
		group.Go(func() error { return s.transact(ctx, true, write) })
	}
	return s.explainWrite(group.Wait())
}

func (s *Store) transact(ctx context.Context, writes bool, body func(*Tx) error) error {
	if s.IsExport() {
		return fmt.Errorf("%s is an export, which holds no evidence; point --db at the database that it came from", s.path)
	}
	return s.inTransaction(ctx, writes, body)
}

func (s *Store) inTransaction(ctx context.Context, writes bool, body func(*Tx) error) (err error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { release(conn, err != nil) }()

	uninterrupted := context.WithoutCancel(ctx)
	run := func(statement string) error { _, err := conn.ExecContext(uninterrupted, statement); return err }
	begin, end := "BEGIN TRANSACTION READ ONLY", run
	if writes {
		begin, end = "BEGIN TRANSACTION", func(statement string) error {
			return s.withReserve(uninterrupted, func() error { return run(statement) })
		}
	}
	if err := run(begin); err != nil {
		return err
	}
	tx := &Tx{store: s, conn: conn, loaders: map[*table]*loader{}}
	tx.fail(body(tx))
	for _, l := range tx.loaders {
		l.close()
	}
	if err = tx.err; err != nil {
		_ = end("ROLLBACK") // err is the cause of any failure here
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
	return end("COMMIT")
}

// release gives a connection back to the pool, or discards it. One whose transaction failed must
// go: short of memory even ROLLBACK fails, and the pool must not hand that transaction on.
func release(conn *sql.Conn, discard bool) {
	if discard {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	conn.Close()
}

func (tx *Tx) fail(err error) { tx.err = cmp.Or(tx.err, err) }

func (tx *Tx) exec(ctx context.Context, statement string, args ...any) {
	if tx.err == nil {
		_, tx.err = tx.conn.ExecContext(ctx, statement, args...)
	}
}

func (tx *Tx) into(t *table) *loader {
	if tx.loaders[t] == nil {
		tx.loaders[t] = newLoader(tx, t)
	}
	return tx.loaders[t]
}
