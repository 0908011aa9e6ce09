package existing

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// This file knows the URLs of other clients: redis-py, Celery, Symfony, Predis,
// Lettuce, go-redis and node's. What means one thing in them all is read. The rest
// is answered with the form to write, in words that quote nothing of the URL. They
// show no user or password in a form either, which would be masked when printed.

const (
	severalHosts = "redis://HOST:PORT, with commas between the URLs of several servers"
	sentinelForm = "redis://HOST:26379/DB?master=NAME (rediss:// for TLS), with commas between the URLs of several Sentinels; " +
		"the nodes' password goes in LOCKBENCH_PASSWORD, and the Sentinels' own in LOCKBENCH_SENTINEL_PASSWORD"
)

// schemeOf returns redis or rediss.
func schemeOf(text string) (string, error) {
	scheme, rest, _ := strings.Cut(strings.ToLower(text), ":")
	scheme = strings.Replace(scheme, "valkey", "redis", 1)
	slashes := strings.HasPrefix(rest, "//")
	switch {
	case slashes && (scheme == "redis" || scheme == "tcp"):
		return "redis", nil
	case slashes && slices.Contains([]string{"rediss", "redis+ssl", "redis+tls", "tls"}, scheme):
		return "rediss", nil
	case slashes && strings.Contains(scheme, "sentinel"), strings.Contains(rest, "host[") && strings.Contains(rest, "_sentinel="):
		// Clients disagree on whose password it has, and on what its path is.
		return "", errors.New("names Sentinels in another client's way: write " + sentinelForm)
	case slashes && strings.Contains(scheme, "cluster"), strings.Contains(rest, "host["):
		return "", errors.New("lists servers in another client's way: write " + severalHosts + "; one node of a cluster is enough")
	case slashes && (strings.Contains(scheme, "unix") || strings.Contains(scheme, "socket")):
		return "", errors.New("names a Unix socket, and lockbench uses TCP: write redis://HOST:PORT")
	}
	return "", errors.New("does not start with redis:// or rediss://: write redis://HOST:PORT, and " + escapeAdvice)
}

// parameters is what a URL's query says.
type parameters struct {
	sentinels
	db string
}

// plainName drops what spellings of one parameter differ in.
var plainName = strings.NewReplacer("_", "", "-", "", "[", "", "]", "")

func readParameters(rawQuery, scheme string) (parameters, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return parameters{}, errors.New("has malformed parameters: write ?master=NAME, and " + escapeAdvice)
	}
	var p parameters
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, value := range query[name] {
			if err := p.read(plainName.Replace(strings.ToLower(name)), value, scheme); err != nil {
				return parameters{}, err
			}
		}
	}
	return p, nil
}

func (p *parameters) read(name, value, scheme string) error {
	switch name {
	case "master", "mastername", "redissentinel", "valkeysentinel", "sentinel", "sentinelmaster", "sentinelmasterid", "service", "servicename":
		return setOnce(&p.master, value, "primaries")
	case "sentinelusername", "sentineluser":
		return setOnce(&p.sentinelUser, value, "users for the Sentinels")
	case "db", "database", "dbindex":
		return setOnce(&p.db, value, "databases")
	case "ssl", "tls":
		if secure := scheme == "rediss"; secure && isYes(value) || !secure && isNo(value) {
			return nil
		}
		return errors.New("sets TLS with a parameter: take that out, and write rediss:// for TLS or redis:// for none")
	case "sslcertreqs", "sslcheckhostname", "verifypeer", "sslverifypeer", "sslverifypeername", "rejectunauthorized":
		return checkVerifies(isYes(value), scheme)
	case "skipverify", "insecure", "sslallowselfsigned":
		return checkVerifies(isNo(value), scheme)
	}
	return errors.New(answerTo(name))
}

func setOnce(field *string, value, plural string) error {
	if *field != "" && value != "" && *field != value {
		return fmt.Errorf("names two %s: give one", plural)
	}
	*field = cmp.Or(*field, value)
	return nil
}

func isYes(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1", "2", "required", "cert_required", "ssl.cert_required", "full"}, strings.ToLower(value))
}

func isNo(value string) bool {
	return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
}

// checkVerifies accepts a parameter that asks for what lockbench does anyway.
func checkVerifies(verifies bool, scheme string) error {
	switch {
	case scheme != "rediss":
		return errors.New("has a parameter for TLS, but not its scheme: start the URL with rediss://, or take the parameter out")
	case !verifies:
		return errors.New("weakens the check of the server's certificate, which lockbench always makes in full: take that parameter out, " +
			"and if the certificate is self-signed or from a private CA, set tls-ca to its file or the CA's")
	}
	return nil
}

// answerTo says what to write in place of a parameter that is not read.
func answerTo(name string) string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	switch {
	case has("ssl", "tls") && has("pass"):
		return "has the passphrase of a key: take it out, and set tls-key to a key file that has none"
	case has("sentinel") && has("pass", "auth"):
		return "has the Sentinels' password as a parameter: take it out, and set LOCKBENCH_SENTINEL_PASSWORD"
	case has("pass", "auth", "user"):
		return "has a user or password as a parameter: put the user and an @ before the host, and the password in LOCKBENCH_PASSWORD"
	case has("cacert", "cafile", "capath", "cadata"):
		return "names a CA as a parameter: take it out, and set tls-ca to the CA's file"
	case has("certfile", "localcert", "keyfile", "localpk"):
		return "names a client certificate as a parameter: take it out, and set tls-cert and tls-key to the files"
	case has("cluster"):
		return "says that it is a cluster, which lockbench finds out by itself: take that parameter out"
	case name == "addr" || strings.HasPrefix(name, "host"):
		return "lists servers in its parameters: write " + severalHosts
	}
	return "has a parameter other than master, sentinel_username and db: take it out; timeouts and pools are settings of the lock"
}
