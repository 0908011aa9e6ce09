package library_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestLocksWorkOverTLSAsAnACLUserConfinedToAPrefix(t *testing.T) {
	t.Parallel()
	deployment, target := deploy(t, containers.Config{})
	// httptest lends a free loopback port and a certificate for it.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certFile, keyFile := writePEM(t, "CERTIFICATE", lender.Certificate().Raw), writePEM(t, "PRIVATE KEY", key)
	addr := lender.Listener.Addr().String()
	_, port, _ := net.SplitHostPort(addr)
	require.NoError(t, deployment.Node(1).Do(t.Context(), "CONFIG", "SET", "tls-cert-file", certFile,
		"tls-key-file", keyFile, "tls-auth-clients", "no", "tls-port", port).Err())

	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	target.Addrs, target.DB = []string{addr}, 3
	target.TLS = &lockimpl.TLS{Config: &tls.Config{RootCAs: roots}, CAFile: certFile}
	forEach(t, adapters, func(t *testing.T, a adapter) {
		target := target
		target.Username, target.Password = a.name, "sesame"
		require.NoError(t, deployment.Node(1).ACLSetUser(t.Context(), a.name, "on", ">sesame", "~"+a.name+":*", "+@all").Err())
		lease := hold(t, a.instance(t, target), a.key(), long)
		require.Contains(t, deployment.Node(1).Info(t.Context(), "keyspace").Val(), "db3:")
		require.Empty(t, a.keys(t, deployment), "in database 0")
		require.NoError(t, lease.Release(t.Context()))
	})
}

func TestLocksOnATLSClusterRefuseACertificateForAnotherName(t *testing.T) {
	t.Parallel()
	pki := redistest.NewNamedPKI(t)
	node := pki.Start(t, "cluster-enabled yes", "tls-cluster yes", "cluster-announce-ip 127.0.0.1")
	require.NoError(t, node.Admin.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	config := existing.Config{URLs: []string{node.NamedURL()}, CAFile: pki.CAFile, CertFile: pki.CertFile, KeyFile: pki.KeyFile}
	deployment, err := config.Attach(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = deployment.Close() })
	target, err := deployment.Target(1)
	require.NoError(t, err)
	target.TLS.Config.ServerName = "elsewhere.example"
	forEach(t, adapters, func(t *testing.T, a adapter) {
		locker, err := a.open(t.Context(), target)
		if err == nil {
			defer locker.Close()
			_, err = acquire(t, locker, a.key(), long, long)
		}
		// redis-py's cluster client does not give the cause.
		require.Regexp(t, "not elsewhere.example|Cluster cannot be connected", err)
	})
}

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}
