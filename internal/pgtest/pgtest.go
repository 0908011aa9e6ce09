// Package pgtest gives a test a PostgreSQL database of its own.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
)

// variable has the URL of a server on which the tests may make databases.
const variable = "LOCKBENCH_TEST_POSTGRES"

// Database is empty at first, and is dropped when the test ends.
type Database struct {
	URL, Password string
	*pgx.Conn
}

// New makes one.
func New(tb testing.TB) Database {
	tb.Helper()
	server := os.Getenv(variable)
	if server == "" {
		redistest.Need(tb, "PostgreSQL", errors.New(variable+" is not set; run the tests under .ci/with-postgres"))
	}
	u, err := url.Parse(server)
	require.NoError(tb, err)
	name := "test_" + strings.ToLower(rand.Text())
	admin := connect(tb, server)
	_, err = admin.Exec(tb.Context(), "CREATE DATABASE "+name)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		_, err := admin.Exec(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)")
		require.NoError(tb, err)
	})
	u.Path = "/" + name
	password, _ := u.User.Password()
	return Database{URL: u.String(), Password: password, Conn: connect(tb, u.String())}
}

func connect(tb testing.TB, url string) *pgx.Conn {
	tb.Helper()
	conn, err := pgx.Connect(tb.Context(), url)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Schemas lists those that the database did not have at first.
func (d Database) Schemas(tb testing.TB) []string {
	tb.Helper()
	rows, _ := d.Query(tb.Context(), `SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_.*|information_schema|public)$'`)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(tb, err)
	return names
}

// Disconnect breaks every other connection to the database.
func (d Database) Disconnect(tb testing.TB) {
	tb.Helper()
	_, err := d.Exec(tb.Context(), `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
		WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'`)
	require.NoError(tb, err)
}
