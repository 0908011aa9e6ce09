package postgres

import (
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockbench/lockbench/internal/secret"
)

// ExampleURL is for messages. The command would hide anything before an @.
const ExampleURL = "postgres://HOST:PORT/DATABASE?user=USER"

const urlAdvice = "write " + ExampleURL + ", and percent-encode the punctuation in a password, or put the password in PGPASSWORD"

// Database is a PostgreSQL database, as a URL names it.
type Database struct {
	config *pgxpool.Config
	// shown is the URL without its passwords.
	shown   string
	secrets secret.Set
	// sized means that the URL says how many connections to make.
	sized bool
}

// IsURL reports whether text begins as the URL of a database does.
func IsURL(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

// Parse reads a postgres:// URL, and connects to nothing. What the URL leaves out
// comes from PGPASSWORD, ~/.pgpass and the like. No error quotes the URL, since a
// stray character can move a password into any part of it.
func Parse(text string) (*Database, error) {
	_, rest, _ := strings.Cut(text, "://")
	end := strings.IndexAny(rest, "/?")
	u, err := url.Parse(text)
	if !IsURL(text) || err != nil || strings.Contains(rest, "#") || end >= 0 && strings.Contains(rest[end:], "@") {
		return nil, errors.New("the URL is malformed: " + urlAdvice)
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("the URL's parameters are malformed: " + urlAdvice)
	}
	password, _ := u.User.Password()
	d := &Database{secrets: secret.In(text).With(password, os.Getenv("PGPASSWORD")), sized: query.Has("pool_max_conns")}
	for name, values := range query {
		if strings.Contains(strings.ToLower(name), "password") || secret.Found(name+"=x") {
			d.secrets = d.secrets.With(values...)
			query.Del(name)
		} else if values[0] == "" {
			// It may be the rest of a password that has an & in it.
			return nil, errors.New("the URL has a parameter with no value: " + urlAdvice)
		}
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	u.RawQuery = query.Encode()
	d.shown = u.String()
	if d.config, err = pgxpool.ParseConfig(text); err != nil {
		// pgx quotes the URL, and then says what is wrong with it.
		_, reason, _ := strings.Cut(err.Error(), "`: ")
		return nil, errors.New("the URL cannot be used: " + d.secrets.Hide(reason))
	}
	d.secrets = d.secrets.With(d.config.ConnConfig.Password)
	return d, nil
}

// String is the URL without its passwords.
func (d *Database) String() string { return d.shown }

// hide keeps the passwords out of an error's text.
func (d *Database) hide(err error) error {
	if err == nil {
		return nil
	}
	return hiddenError{strings.Join(strings.Fields(d.secrets.Replace(err.Error())), " "), err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string        { return e.text }
func (e hiddenError) Is(target error) bool { return errors.Is(e.cause, target) }
