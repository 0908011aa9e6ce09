package existing

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/lockimpl"
)

const escapeAdvice = "percent-encode the punctuation in a password, or put the password in LOCKBENCH_PASSWORD"

// endpoint is a parsed URL.
type endpoint struct {
	addr string
	sentinels
	access
}

// sentinels is what a URL says of Sentinels. One URL may say it for all.
type sentinels struct{ master, sentinelUser string }

// access is what all URLs of a deployment must share.
type access struct {
	scheme, user, password string
	db                     int
}

// String leaves out the password.
func (e endpoint) String() string {
	u := url.URL{Scheme: e.scheme, Host: e.addr}
	if e.user != "" {
		u.User = url.User(e.user)
	}
	if e.db != 0 {
		u.Path = "/" + strconv.Itoa(e.db)
	}
	query := url.Values{}
	if e.master != "" {
		query.Set("master", e.master)
	}
	if e.sentinelUser != "" {
		query.Set("sentinel_username", e.sentinelUser)
	}
	u.RawQuery = query.Encode()
	// A comma would split the URL in a list.
	return strings.ReplaceAll(u.String(), ",", "%2C")
}

// parseEndpoint quotes nothing in its errors, and so drops those of net/url:
// a stray character can move a password into any part of a URL.
func parseEndpoint(text string) (endpoint, error) {
	text = strings.TrimSpace(text)
	scheme, err := schemeOf(text)
	if err != nil {
		return endpoint{}, err
	}
	_, rest, _ := strings.Cut(text, "://")
	if strings.Contains(rest, "://") && strings.Contains(rest, ";") {
		return endpoint{}, errors.New("is several URLs: separate them with commas, not semicolons")
	}
	u, err := url.Parse(text)
	end := strings.IndexAny(rest, "/?")
	if err != nil || strings.Contains(rest, "#") || end >= 0 && strings.Contains(rest[end:], "@") {
		return endpoint{}, errors.New("is malformed: write redis://HOST:PORT/DB, with any user and password before the host, and " + escapeAdvice)
	}
	port := cmp.Or(u.Port(), "6379")
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || u.Hostname() == "" || strings.Contains(u.Host, ",") {
		return endpoint{}, errors.New("needs one host, and a port from 1 to 65535: write " + severalHosts)
	}
	given, err := readParameters(u.RawQuery, scheme)
	if err != nil {
		return endpoint{}, err
	}
	path := strings.TrimPrefix(u.Path, "/")
	db, err := strconv.ParseUint(cmp.Or(path, given.db, "0"), 10, 31)
	if err != nil || path != "" && given.db != "" && path != given.db {
		return endpoint{}, errors.New("needs one database number, or none: write redis://HOST:PORT/0, and a Sentinel's primary as ?master=NAME")
	}
	password, _ := u.User.Password()
	return endpoint{
		addr: net.JoinHostPort(u.Hostname(), port), sentinels: given.sentinels,
		access: access{scheme: scheme, user: u.User.Username(), password: password, db: int(db)},
	}, nil
}

func (c Config) endpoints() ([]endpoint, error) {
	if len(c.URLs) == 0 {
		return nil, errors.New("no Redis URL: give one such as redis://localhost:6379")
	}
	endpoints := make([]endpoint, len(c.URLs))
	for i, text := range c.URLs {
		name := "the Redis URL"
		if len(c.URLs) > 1 {
			name = fmt.Sprintf("Redis URL %d of %d", i+1, len(c.URLs))
		}
		parsed, err := parseEndpoint(text)
		if err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
		parsed.password = cmp.Or(parsed.password, c.Password)
		endpoints[i] = parsed
	}
	return endpoints, nil
}

// target has all but the topology, which only the servers know.
func (c Config) target() (lockimpl.Target, error) {
	endpoints, err := c.endpoints()
	if err != nil {
		return lockimpl.Target{}, err
	}
	first := endpoints[0]
	target := lockimpl.Target{Username: first.user, Password: first.password, DB: first.db}
	var sentinelUser string
	for i, endpoint := range endpoints {
		// redis-cli takes a lone word before the @ for the password.
		if endpoint.user != "" && endpoint.password == "" {
			return lockimpl.Target{}, errors.New(
				"a Redis URL has a user and no password: set LOCKBENCH_PASSWORD, or, if that word is the default user's password, put a colon before it")
		}
		target.Primary = cmp.Or(target.Primary, endpoint.master)
		sentinelUser = cmp.Or(sentinelUser, endpoint.sentinelUser)
		otherMaster := endpoint.master != "" && endpoint.master != target.Primary
		otherUser := endpoint.sentinelUser != "" && endpoint.sentinelUser != sentinelUser
		if endpoint.access != first.access || otherMaster || otherUser {
			return lockimpl.Target{}, fmt.Errorf(
				"the Redis URLs differ at number %d: give all the same scheme, user, password, database, sentinel_username and master", i+1)
		}
		target.Addrs = append(target.Addrs, endpoint.addr)
	}
	if c.SentinelPassword != "" {
		target.SentinelLogin = &lockimpl.Login{Username: sentinelUser, Password: c.SentinelPassword}
	} else if sentinelUser != "" {
		return lockimpl.Target{}, errors.New("a Redis URL has a sentinel_username: set LOCKBENCH_SENTINEL_PASSWORD to that user's password")
	}
	if first.scheme == "rediss" {
		target.TLS, err = c.loadTLS()
	} else if c.CAFile+c.CertFile+c.KeyFile != "" {
		err = errors.New("tls-ca, tls-cert and tls-key need TLS: start the URL with rediss://")
	}
	return target, err
}

func (c Config) loadTLS() (*lockimpl.TLS, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("tls-ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls-ca: %s has no certificate: give a PEM file", c.CAFile)
		}
	}
	if (c.CertFile == "") != (c.KeyFile == "") {
		return nil, errors.New("a client certificate needs both tls-cert and tls-key")
	}
	if c.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls-cert %s and tls-key %s must be a PEM certificate and its key: %w", c.CertFile, c.KeyFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return &lockimpl.TLS{Config: config, CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile}, nil
}
