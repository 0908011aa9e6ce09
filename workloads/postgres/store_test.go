package postgres_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/pgtest"
	"github.com/lockbench/lockbench/workloads"
	"github.com/lockbench/lockbench/workloads/postgres"
)

var inventory = workloads.Inventory{Items: 1, Units: 5, Clients: 2}

func open(t *testing.T, url string) (workloads.Store, error) {
	t.Helper()
	database, err := postgres.Parse(url)
	require.NoError(t, err)
	return database.Open(t.Context(), inventory)
}

func exec(t *testing.T, database pgtest.Database, statement string) {
	t.Helper()
	_, err := database.Exec(t.Context(), statement)
	require.NoError(t, err)
}

func sellOne(t *testing.T, store workloads.Store) error {
	return store.(workloads.Decrementer).Decrement(t.Context(), &workloads.Order{Items: make([]workloads.Item, 1)})
}

func TestNoURLShowsItsPassword(t *testing.T) {
	for url, shown := range map[string]string{
		"postgres://me:hunter2@db:5433/shop?sslmode=disable": "postgres://me@db:5433/shop?sslmode=disable",
		"postgresql://me:hunter2@x,y@db/shop":                "postgresql://me@db/shop",
		"postgres://db/shop?user=me&password=hunter2":        "postgres://db/shop?user=me",
		"postgres://db/shop?sslpassword=hunter2":             "postgres://db/shop",
		// These are refused.
		"postgres://me:x/hunter2@db/shop":          "",
		"postgres://me:1?hunter2@db/shop":          "",
		"postgres://me:1#hunter2@db/shop":          "",
		"postgres://me:%hunter2@db/shop":           "",
		"postgres://me:hunter2/shop":               "",
		"postgres://db/shop?password=x&hunter2":    "",
		"postgres://me:hunter2@db/shop?sslmode=no": "",
		"host=db password=hunter2":                 "",
	} {
		database, err := postgres.Parse(url)
		if shown == "" {
			require.Error(t, err, url)
			assert.NotContains(t, err.Error(), "hunter2")
			continue
		}
		require.NoError(t, err, url)
		assert.Equal(t, shown, database.String())
	}
}

func TestAServersErrorCannotRepeatThePassword(t *testing.T) {
	database := pgtest.New(t)
	_, err := open(t, strings.Replace(database.URL, "/test_", "/"+database.Password, 1))
	require.ErrorContains(t, err, "does not exist")
	assert.NotContains(t, err.Error(), database.Password)
}

func TestItTouchesNothingButItsOwnSchema(t *testing.T) {
	database := pgtest.New(t)
	exec(t, database, "CREATE TABLE stock AS SELECT 0 AS item, 7 AS units; CREATE TABLE orders (item integer)")
	store, err := open(t, database.URL)
	require.NoError(t, err)
	require.Len(t, database.Schemas(t), 1)
	require.NoError(t, sellOne(t, store))
	require.NoError(t, store.Close())

	assert.Empty(t, database.Schemas(t))
	var units, orders int
	require.NoError(t, database.QueryRow(t.Context(), "SELECT units, (SELECT count(*) FROM orders) FROM stock").Scan(&units, &orders))
	assert.Equal(t, []int{7, 0}, []int{units, orders})
}

func TestItSparesAViewOnItsTablesAndSaysWhatIsLeft(t *testing.T) {
	database := pgtest.New(t)
	store, err := open(t, database.URL)
	require.NoError(t, err)
	schema := database.Schemas(t)[0]
	exec(t, database, "CREATE VIEW mine AS SELECT * FROM "+schema+".orders")
	require.ErrorContains(t, store.Close(), "DROP SCHEMA "+schema)
	exec(t, database, "SELECT * FROM mine")
}

func TestItAsksNobodyToDropASchemaThatWasNeverMade(t *testing.T) {
	_, err := open(t, pgtest.New(t).URL+"?default_transaction_read_only=on")
	require.ErrorContains(t, err, "read-only")
	assert.NotContains(t, err.Error(), "DROP")
}

func TestAnAuditFailsIfAnAcknowledgedOrderIsGone(t *testing.T) {
	database := pgtest.New(t)
	store, err := open(t, database.URL)
	require.NoError(t, err)
	require.NoError(t, sellOne(t, store))
	exec(t, database, "DELETE FROM "+database.Schemas(t)[0]+".orders")
	_, err = store.Audit(t.Context())
	require.ErrorContains(t, err, "rows are missing")
	require.NoError(t, store.Close())
}

func TestBrokenConnectionsFailASaleAndStillLeaveNothing(t *testing.T) {
	database := pgtest.New(t)
	store, err := open(t, database.URL)
	require.NoError(t, err)
	database.Disconnect(t)
	err = sellOne(t, store)
	require.Error(t, err)
	require.NotErrorIs(t, err, workloads.ErrSoldOut)
	require.NoError(t, store.Close())
	assert.Empty(t, database.Schemas(t))
}

func TestAnInterruptedOpeningLeavesNothing(t *testing.T) {
	database := pgtest.New(t)
	parsed, err := postgres.Parse(database.URL)
	require.NoError(t, err)
	for wait := time.Duration(0); wait < 40*time.Millisecond; wait += time.Millisecond {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		if store, err := parsed.Open(ctx, inventory); err == nil {
			require.NoError(t, store.Close())
		}
		cancel()
	}
	assert.Empty(t, database.Schemas(t))
}
