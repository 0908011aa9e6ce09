package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/redistest"
)

// everyClientWorks runs each kind of lock, the doctor and a paired comparison on
// existing servers. None may show redistest.Secret.
func (s *shell) everyClientWorks(pki *redistest.PKI, urls string) {
	s.Helper()
	servers := fmt.Sprintf("--redis %q --tls-ca %q --tls-cert %q --tls-key %q", urls, pki.CAFile, pki.CertFile, pki.KeyFile)
	// redis-py would parse all the system's CAs for each connection.
	s.env = append(s.env, "SSL_CERT_FILE="+pki.CAFile)
	adapter, err := filepath.Abs("../../examples/redis-py/adapter.py")
	require.NoError(s, err)
	// rueidislock's own 20 ms for a key is less than a TLS handshake can take on a busy machine.
	locks := "'lua,redsync,redislock,rueidislock try-next-after=5s,exec:" + redistest.Python(s) + " " + adapter + "'"
	const load = " --clients 2 --instances 1 --keys own --rate 50 --timeout 30s "
	s.kept(redistest.Secret, s.run(0, "lockbench run --duration 400ms --warmup 0 --out out/run --lock "+locks+load+servers))
	trials := s.results("out/run").Trials
	require.Len(s, trials, 5)
	for _, trial := range trials {
		require.Positive(s, trial.Exposure.Grants, trial.Params.Lock)
	}
	// It finds that there is no AOF.
	s.kept(redistest.Secret, s.run(1, "lockbench doctor "+servers))

	paired := s.start("lockbench compare --paired lua getdel --budget 2s --clients 2 --keys own --out out/paired " + servers)
	_ = paired.Wait() // Which lock is faster does not matter.
	s.kept(redistest.Secret, paired)
	rounds := s.results("out/paired").Trials
	require.NotEmpty(s, rounds, paired.said())
	require.Positive(s, rounds[0].Exposure.Grants, paired.said())
}

func TestATLSClusterThatAnnouncesAddressesItsCertificateLacks(t *testing.T) {
	t.Parallel()
	pki := redistest.NewNamedPKI(t)
	lines := []string{"cluster-enabled yes", "tls-cluster yes", "cluster-announce-ip 127.0.0.1", "requirepass " + redistest.Password}
	first, second := pki.Start(t, lines...), pki.Start(t, lines...)
	require.NoError(t, first.Admin.ClusterAddSlotsRange(t.Context(), 0, 8191).Err())
	require.NoError(t, second.Admin.ClusterAddSlotsRange(t.Context(), 8192, 16383).Err())
	redistest.Join(t, first, second)

	s := newShell(t)
	s.env = append(s.env, "LOCKBENCH_PASSWORD="+redistest.Password)
	urls := strings.ReplaceAll(first.NamedURL()+","+second.NamedURL(), "rediss:", "valkeys:")
	s.everyClientWorks(pki, urls+"?ssl_cert_reqs=required")
}

func TestSentinelsWithALoginOfTheirOwnOrNone(t *testing.T) {
	t.Parallel()
	const theirs = redistest.Secret + "-of-sentinels"
	pki := redistest.NewNamedPKI(t)
	for name, c := range map[string]struct{ users, query, password string }{
		"own":  {"user default off\nuser watch on >" + theirs + " &* +@all", "?sentinel_username=watch", theirs},
		"none": {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primary := pki.Start(t, "user default off", redistest.User("~lb:* &* +@all"))
			sentinel := pki.Start(t, "sentinel monitor one "+strings.Replace(primary.TLSAddr, ":", " ", 1)+" 1", "tls-replication yes",
				"sentinel auth-user one admin", "sentinel auth-pass one admin", c.users)
			s := newShell(t)
			s.env = append(s.env, "LOCKBENCH_PASSWORD="+redistest.Password, "LOCKBENCH_SENTINEL_PASSWORD="+c.password)
			s.everyClientWorks(pki, strings.Replace(sentinel.NamedURL(), "//", "//bench@", 1)+"/2"+c.query)
		})
	}
}

func TestTheSentinelsPasswordIsHiddenWhenALockRepeatsIt(t *testing.T) {
	t.Parallel()
	primary := redistest.Start(t)
	sentinel := redistest.Start(t, "sentinel monitor one 127.0.0.1 "+primary.Port+" 1", "requirepass "+password)
	s := newShell(t)
	s.env = append(s.env, "LOCKBENCH_SENTINEL_PASSWORD="+password)
	s.write("lock.sh", `head -n 1 | grep -o 'sentinel_login.*' | cut -d '"' -f 5 | sed 's/.*/refused (&)/' >&2`)
	failed := s.run(3, "lockbench run --lock 'exec:sh lock.sh' --out out --redis '"+sentinel.URL()+"?master=one'")
	require.Contains(t, failed.said(), "refused (***)")
	s.keptSecret(failed)
}

func TestDelExIsVerifiedOrRefusedByName(t *testing.T) {
	t.Parallel()
	server := containerstest.Single(t).Facts().Server
	s := newShell(t)
	if redistest.ConditionalDelete(t, server) == "" {
		for _, command := range []string{"run", "verify"} {
			require.Contains(t, s.run(2, "lockbench "+command+" --lock delex").said(), server+" has neither")
		}
		return
	}
	said := s.run(0, "lockbench verify --lock delex --budget 5s").said()
	require.Contains(t, said, strings.ToUpper(redistest.ConditionalDelete(t, server)))
}
