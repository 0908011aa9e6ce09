package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockbench/lockbench/workloads"
)

type shop struct {
	db     *pgxpool.Pool
	schema string
	units  int64 // of each product, at the start
}

// openShop gives each trial fresh tables, in a schema of its own.
func openShop(ctx context.Context, inventory workloads.Inventory) (workloads.Store, error) {
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	switch {
	case err != nil || os.Getenv("DATABASE_URL") == "":
		return nil, errors.New("set DATABASE_URL to a postgres:// URL") // err would quote it
	case inventory.Units == 0:
		return nil, errors.New("the shop needs a finite stock, such as --stock 100")
	}
	s := &shop{schema: "shop_" + strings.ToLower(rand.Text()), units: inventory.Units}
	config.ConnConfig.RuntimeParams["search_path"] = s.schema
	if s.db, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	// A statement that Ctrl-C cut off could still make the schema, with nobody to drop it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	_, err = s.db.Exec(ctx, fmt.Sprintf(`
		CREATE SCHEMA %s;
		CREATE TABLE products AS SELECT id, %d::bigint AS units FROM generate_series(0, %d) AS id;
		ALTER TABLE products ADD PRIMARY KEY (id);
		CREATE TABLE orders (product integer NOT NULL)`, s.schema, inventory.Units, inventory.Items-1))
	if err != nil {
		s.db.Close()
		return nil, err
	}
	return s, nil
}

// Begin runs under the lock. lockbench commits the transaction that it returns.
func (s *shop) Begin(ctx context.Context, order *workloads.Order) (workloads.Transaction, error) {
	tx, err := s.db.Begin(ctx)
	if err != nil {
		return nil, err
	}
	for i := range order.Items {
		if err := buy(ctx, tx, &order.Items[i]); err != nil {
			_ = tx.Rollback(ctx)
			return nil, err
		}
	}
	return tx, nil
}

// buy reads and then writes, so it is right only under a lock that outlasts the commit.
func buy(ctx context.Context, tx pgx.Tx, item *workloads.Item) error {
	if err := tx.QueryRow(ctx, `SELECT units FROM products WHERE id = $1`, item.Key).Scan(&item.Left); err != nil {
		return err
	}
	if item.Left == 0 {
		return workloads.ErrSoldOut
	}
	if _, err := tx.Exec(ctx, `UPDATE products SET units = $2 WHERE id = $1`, item.Key, item.Left-1); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `INSERT INTO orders VALUES ($1)`, item.Key)
	return err
}

// Audit checks the invariant: each unit is either in stock or in one order.
func (s *shop) Audit(ctx context.Context) (audit workloads.Audit, err error) {
	var stocked int64
	err = s.db.QueryRow(ctx, `SELECT (SELECT count(*) FROM orders), sum(units), count(*) * $1 FROM products`, s.units).
		Scan(&audit.Sold, &audit.Unsold, &stocked)
	audit.Oversold = audit.Sold + audit.Unsold - stocked
	if audit.Oversold != 0 {
		audit.Broken = fmt.Sprintf("%d orders and %d units left do not add up to %d", audit.Sold, audit.Unsold, stocked)
	}
	return audit, err
}

func (s *shop) Close() error {
	defer s.db.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_, err := s.db.Exec(ctx, "DROP SCHEMA "+s.schema+" CASCADE")
	return err
}
