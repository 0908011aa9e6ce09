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
)

func existingAt(urls ...string) existing.Config { return existing.Config{URLs: urls} }

func TestExistingPrintsURLsThatCanBeUsedAgain(t *testing.T) {
	for given, want := range map[string]string{
		"redis://host":                               "redis://host:6379",
		"redis://:pw@host:1/0":                       "redis://host:1",
		"rediss://al%2Cice:p@w@[::1]:2/3":            "rediss://al%2Cice@[::1]:2/3",
		"redis://alice@a:1?master=m,redis://alice@b": "redis://alice@a:1?master=m,redis://alice@b:6379",
	} {
		require.Equal(t, want, existingAt(strings.Split(given, ",")...).String())
		again := existing.Config{URLs: strings.Split(want, ","), Password: "pw"}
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
			"redis:/:" + password + "@h", "redis://h?password=" + password,
		} {
			for _, e := range []existing.Config{existingAt(text), existingAt(strings.Split(text, ",")...), {URLs: []string{"redis://u@h"}, Password: password}} {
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
