// Package postgres keeps the stock in PostgreSQL. Each trial makes a schema named
// lockbench_ and some random letters, with the tables stock and orders, and drops
// it afterwards. It touches nothing else.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockbench/lockbench/workloads"
)

const (
	// maxConnections leaves most of the default max_connections, which is 100, to others.
	maxConnections = 32
	// dropTimeout bounds the dropping of the schema.
	dropTimeout = 10 * time.Second
)

// In each statement, {schema} stands for the trial's. One that changes rows locks
// them in the order of their items, so that the store itself cannot deadlock.
const (
	createSQL = `
CREATE SCHEMA {schema};
CREATE TABLE {schema}.stock (item integer PRIMARY KEY, units bigint NOT NULL, fence bigint NOT NULL DEFAULT 0);
CREATE TABLE {schema}.orders (item integer NOT NULL);
INSERT INTO {schema}.stock SELECT item, %d FROM generate_series(0, %d) AS item`

	// With no CASCADE, nothing that someone else has built on the tables goes with them.
	dropSQL = `DROP TABLE IF EXISTS {schema}.orders, {schema}.stock; DROP SCHEMA IF EXISTS {schema}`

	readSQL = `SELECT item, units FROM {schema}.stock WHERE item = ANY($1)`

	fencedReadSQL = `
WITH locked AS (SELECT item FROM {schema}.stock WHERE item = ANY($1) ORDER BY item FOR UPDATE)
UPDATE {schema}.stock SET fence = greatest(fence, ($2::bigint[])[array_position($1, item)])
WHERE item = ANY($1) AND (SELECT count(*) FROM locked) > 0
RETURNING item, units`

	writeSQL = `
WITH locked AS (
	SELECT fence <= ($2::bigint[])[array_position($1::integer[], item)] AS fresh FROM {schema}.stock WHERE item = ANY($1) ORDER BY item FOR UPDATE
), written AS (
	UPDATE {schema}.stock SET units = ($3::bigint[])[array_position($1, item)]
	WHERE item = ANY($1) AND (SELECT bool_and(fresh) FROM locked) RETURNING item
)
INSERT INTO {schema}.orders SELECT item FROM written`

	// $2 means that the stock is unlimited.
	decrementSQL = `
WITH locked AS (
	SELECT units FROM {schema}.stock WHERE item = ANY($1) ORDER BY item FOR UPDATE
), written AS (
	UPDATE {schema}.stock SET units = units - 1
	WHERE item = ANY($1) AND (SELECT min(units) > 0 OR $2 FROM locked) RETURNING item
)
INSERT INTO {schema}.orders SELECT item FROM written`

	auditSQL = `
SELECT coalesce(sold, 0), units FROM {schema}.stock
LEFT JOIN (SELECT item, count(*) AS sold FROM {schema}.orders GROUP BY item) AS sales USING (item)`
)

var errRowsChanged = errors.New("rows are missing from its tables; something else has changed them")

type store struct {
	database  *Database
	inventory workloads.Inventory
	pool      *pgxpool.Pool
	schema    string
	// mayExist means that the commit of the schema was sent.
	mayExist bool
	// acknowledged is the units whose commits have returned. The orders must have them all.
	acknowledged atomic.Int64

	readSQL, fencedReadSQL, writeSQL, decrementSQL string
}

// Open makes and stocks the schema of one trial. It is a workloads.StoreOpener.
func (d *Database) Open(ctx context.Context, inventory workloads.Inventory) (workloads.Store, error) {
	config := d.config.Copy()
	if !d.sized {
		config.MaxConns = int32(min(max(1, inventory.Clients), maxConnections))
	}
	config.ConnConfig.RuntimeParams["default_transaction_isolation"] = "read committed"
	// A ping would be a round trip under the lock, and a dead connection must show.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, d.hide(err)
	}
	s := &store{database: d, inventory: inventory, pool: pool, schema: "lockbench_" + strings.ToLower(rand.Text()[:12])}
	s.readSQL, s.fencedReadSQL, s.writeSQL, s.decrementSQL = s.sql(readSQL), s.sql(fencedReadSQL), s.sql(writeSQL), s.sql(decrementSQL)
	if err := s.connect(ctx); err != nil {
		pool.Close()
		return nil, d.hide(err)
	}
	if err := s.create(ctx); err != nil {
		return nil, errors.Join(d.hide(fmt.Errorf("make a scratch schema, which needs the right CREATE on the database: %w", err)), s.Close())
	}
	return s, nil
}

func (s *store) sql(statement string) string {
	return strings.ReplaceAll(statement, "{schema}", s.schema)
}

// connect makes every connection, so that no buyer waits for one to be made.
func (s *store) connect(ctx context.Context) error {
	for n := range s.pool.Config().MaxConns {
		conn, err := s.pool.Acquire(ctx)
		if err != nil && n > 0 {
			return fmt.Errorf("%w; for fewer connections, add pool_max_conns=%d to the URL", err, n)
		}
		if err != nil {
			return err
		}
		defer conn.Release()
	}
	return nil
}

// create commits only once the tables are whole, and sees its commit through even if
// ctx ends. Otherwise the server could make the schema after Close has dropped it.
func (s *store) create(ctx context.Context) error {
	tx, err := s.pool.Begin(ctx)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, fmt.Sprintf(s.sql(createSQL), s.inventory.Units, s.inventory.Items-1))
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropTimeout)
	defer cancel()
	if err != nil {
		_ = tx.Rollback(ending) // a connection that is closed rolls back too
		return err
	}
	s.mayExist = true
	return tx.Commit(ending)
}

// columns are the order's items, tokens and new counts.
func columns(order *workloads.Order) (items []int32, fences, counts []int64) {
	n := len(order.Items)
	items, fences, counts = make([]int32, n), make([]int64, n), make([]int64, n)
	for i, item := range order.Items {
		items[i], fences[i], counts[i] = int32(item.Key), int64(min(item.Fence, math.MaxInt64)), item.Left-1
	}
	return items, fences, counts
}

func (s *store) Begin(ctx context.Context, order *workloads.Order) (workloads.Transaction, error) {
	items, fences, _ := columns(order)
	var rows pgx.Rows // ForEachRow returns the query's error
	if order.Fenced() {
		rows, _ = s.pool.Query(ctx, s.fencedReadSQL, items, fences)
	} else {
		rows, _ = s.pool.Query(ctx, s.readSQL, items)
	}
	var item int32
	var left int64
	soldOut := false
	tag, err := pgx.ForEachRow(rows, []any{&item, &left}, func() error {
		order.Items[slices.Index(items, item)].Left = left
		soldOut = soldOut || s.inventory.Lacks(left)
		return nil
	})
	switch {
	case err != nil:
		return nil, s.database.hide(err)
	case tag.RowsAffected() != int64(len(items)):
		return nil, errRowsChanged
	case soldOut:
		return nil, workloads.ErrSoldOut
	}
	return sale{s, order}, nil
}

// sale writes at its commit, in one transaction, as an ORM does.
type sale struct {
	store *store
	order *workloads.Order
}

func (s sale) Commit(ctx context.Context) error {
	items, fences, counts := columns(s.order)
	return s.store.sell(ctx, workloads.ErrStale, s.store.writeSQL, items, fences, counts)
}

func (sale) Rollback(context.Context) error { return nil }

func (s *store) Decrement(ctx context.Context, order *workloads.Order) error {
	items, _, _ := columns(order)
	return s.sell(ctx, workloads.ErrSoldOut, s.decrementSQL, items, s.inventory.Units == 0)
}

// sell returns refusal if the statement added no order.
func (s *store) sell(ctx context.Context, refusal error, statement string, args ...any) error {
	tag, err := s.pool.Exec(ctx, statement, args...)
	switch {
	case err != nil:
		return s.database.hide(err)
	case tag.RowsAffected() == 0:
		return refusal
	}
	s.acknowledged.Add(tag.RowsAffected())
	return nil
}

func (s *store) Audit(ctx context.Context) (audit workloads.Audit, err error) {
	s.pool.Reset() // the records can be read even if the trial's connections broke
	acknowledged := s.acknowledged.Load()
	rows, _ := s.pool.Query(ctx, s.sql(auditSQL)) // ForEachRow returns its error
	var sold, left int64
	tag, err := pgx.ForEachRow(rows, []any{&sold, &left}, func() error {
		audit.Count(s.inventory, sold, left)
		return nil
	})
	if err == nil && (tag.RowsAffected() != int64(s.inventory.Items) || audit.Sold < acknowledged) {
		err = errRowsChanged
	}
	return audit, s.database.hide(err)
}

// Close drops the schema on a new connection, since those of the pool may be broken.
func (s *store) Close() error {
	s.pool.Close()
	if !s.mayExist {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), dropTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, s.database.config.ConnConfig)
	if err == nil {
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, s.sql(dropSQL))
	}
	if err != nil {
		return s.database.hide(fmt.Errorf("remove it with DROP SCHEMA %s CASCADE: %w", s.schema, err))
	}
	return nil
}
