package existing_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/internal/secret"
)

func existingAt(urls ...string) existing.Config { return existing.Config{URLs: urls} }

func TestExistingPrintsURLsThatCanBeUsedAgain(t *testing.T) {
	for given, want := range map[string]string{
		"redis://host":    "redis://host:6379",
		"valkey://host/2": "redis://host:6379/2",
		"VALKEYS://host":  "rediss://host:6379",
		"redis+ssl://host?verifyPeer=FULL&database=3":                              "rediss://host:6379/3",
		"rediss://host/1?ssl_cert_reqs=CERT_REQUIRED&ssl_check_hostname=True&db=1": "rediss://host:6379/1",
		"tls://host?ssl[verify_peer]=1&skip_verify=false":                          "rediss://host:6379",
		"redis://host:26379?redis_sentinel=m&dbindex=2":                            "redis://host:26379/2?master=m",
		"redis://host?sentinelMasterId=m&sentinelUsername=w":                       "redis://host:6379?master=m&sentinel_username=w",
		"redis://:pw@host:1/0":                                                     "redis://host:1",
		"rediss://al%2Cice:p@w@[::1]:2/3":                                          "rediss://al%2Cice@[::1]:2/3",
		"redis://alice@a:1?master=m,redis://alice@b":                               "redis://alice@a:1?master=m,redis://alice@b:6379",
	} {
		require.Equal(t, want, existingAt(strings.Split(given, ",")...).String())
		again := existing.Config{URLs: strings.Split(want, ","), Password: "pw", SentinelPassword: "theirs"}
		require.NoError(t, again.Check())
		require.Equal(t, want, again.String())
	}
}

func TestExistingNamesTheFixForABadURLOrFile(t *testing.T) {
	pki := redistest.NewPKI(t)
	secure := []string{"rediss://host"}
	for _, c := range []struct {
		config existing.Config
		want   string
	}{
		{existingAt(), "give one such as"},
		{existingAt("host:6379"), "redis://HOST:PORT"},
		{existingAt("redis://a", "http://b"), "URL 2 of 2"},
		{existingAt("redis://"), "needs one host"},
		{existingAt("redis://a:65536"), "1 to 65535"},
		{existingAt("redis://a:1,b:2"), "one host"},
		{existingAt("redis://a/-1"), "database number"},
		{existingAt("redis://a?password=hush"), "LOCKBENCH_PASSWORD"},
		{existingAt("redis+sentinel://:hush@a:26379,b:26379/m/0"), "redis://HOST:26379/DB?master=NAME"},
		{existingAt("valkeys+sentinel://a/m"), "LOCKBENCH_SENTINEL_PASSWORD"},
		{existingAt("redis-sentinel://hush@a,b/0#m"), "?master=NAME"},
		{existingAt("sentinel://:hush@a;sentinel://:hush@b"), "?master=NAME"},
		{existingAt("redis:hush@?host[a:26379]&host[b:26379]&redis_sentinel=m"), "?master=NAME"},
		{existingAt("redis:?host[a]&host[b]&redis_cluster=1"), "one node of a cluster is enough"},
		{existingAt("redis://:hush@a;redis://:hush@b"), "not semicolons"},
		{existingAt("redis://a:1?addr=b:2"), "commas between"},
		{existingAt("redis://a?redis_cluster=1"), "finds out by itself"},
		{existingAt("redis+socket:///run/redis.sock"), "Unix socket"},
		{existingAt("rediss://a?ssl_cert_reqs=none"), "set tls-ca"},
		{existingAt("rediss://a?ssl_cert_reqs=CERT_OPTIONAL"), "always makes"},
		{existingAt("rediss://a?skip_verify=true"), "always makes"},
		{existingAt("redis://a?ssl_cert_reqs=required"), "start the URL with rediss://"},
		{existingAt("redis://a?ssl=true"), "write rediss://"},
		{existingAt("rediss://a?ssl_ca_certs=/ca.pem"), "set tls-ca"},
		{existingAt("rediss://a?ssl[local_cert]=/c.pem"), "set tls-cert and tls-key"},
		{existingAt("rediss://a?ssl_password=hush"), "passphrase"},
		{existingAt("redis://a?auth[]=u&auth[]=hush"), "LOCKBENCH_PASSWORD"},
		{existingAt("redis://a?sentinel_password=hush"), "set LOCKBENCH_SENTINEL_PASSWORD"},
		{existingAt("redis://a?sentinel_username=w"), "set LOCKBENCH_SENTINEL_PASSWORD"},
		{existingAt("redis://a?sentinel_username=w", "redis://b?sentinel_username=x"), "differ at number 2"},
		{existingAt("redis://a?socket_timeout=5"), "take it out"},
		{existingAt("redis://a/1?db=2"), "one database number"},
		{existingAt("redis://a?master=x&master_name=y"), "two primaries"},
		{existingAt("redis://hush@a"), "a user and no password"},
		{existingAt("redis://:12/hush@a"), "percent-encode"},
		{existingAt("redis://:hush@a", "redis://:other@b"), "the same scheme, user, password"},
		{existingAt("redis://a", "rediss://b"), "the same scheme"},
		{existingAt("redis://a?master=x", "redis://b?master=y"), "and master"},
		{existing.Config{URLs: []string{"redis://a"}, CAFile: pki.CAFile}, "rediss://"},
		{existing.Config{URLs: secure, CAFile: pki.CAFile + ".missing"}, "tls-ca: open"},
		{existing.Config{URLs: secure, CAFile: pki.KeyFile}, "has no certificate"},
		{existing.Config{URLs: secure, CertFile: pki.CertFile}, "both tls-cert and tls-key"},
		{existing.Config{URLs: secure, CertFile: pki.CAFile, KeyFile: pki.KeyFile}, "certificate and its key"},
	} {
		err := c.config.Check()
		require.ErrorContains(t, err, c.want, "%q", c.config.URLs)
		require.NotContains(t, err.Error(), "hush")
		require.Equal(t, err.Error(), secret.Hide(err.Error()), "the advice is printed whole")
	}
}

func TestExistingNeverShowsAPasswordHoweverItIsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// The words are what could pass for a host, a port, a database or a name.
	parts := []string{"hush", "4711", "@", "/", "#", "%", "?", ",", ":", " ", "&", "=", "[", "]", "\n", "?master=", "%41"}
	accepted := 0
	for range 3000 {
		var password string
		for range 1 + random.IntN(6) {
			password += parts[random.IntN(len(parts))]
		}
		escaped := "redis://" + url.UserPassword("u", password).String() + "@h"
		require.NoError(t, existingAt(escaped).Check())
		for _, text := range []string{
			escaped, "redis://u:" + password + "@h:1/2", "redis://:" + password + "@h", "u:" + password + "@h",
			"redis:/:" + password + "@h", "redis://h?password=" + password, "redis://h?sentinel_password=" + password,
			"valkey://u:" + password + "@h", "redis+sentinel://:" + password + "@h,i/m",
		} {
			for _, e := range []existing.Config{existingAt(text), existingAt(strings.Split(text, ",")...), {URLs: []string{"redis://u@h"}, Password: password, SentinelPassword: password}} {
				err := e.Check()
				if err == nil {
					accepted++
				}
				if shown := fmt.Sprintf("%v %+v %#v", err, e, e); strings.Contains(shown, "hush") || strings.Contains(shown, "4711") {
					t.Fatalf("%q shows as %s", text, shown)
				}
			}
		}
	}
	require.Positive(t, accepted)
}
