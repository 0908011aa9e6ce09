package redistest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// PKI is a new CA, with certificates for a client and for a server at 127.0.0.1.
type PKI struct {
	CAFile, CertFile, KeyFile string
	serverCert, serverKey     string
}

// NewPKI writes the files into a folder that lasts as long as the test.
func NewPKI(t testing.TB) *PKI {
	t.Helper()
	return newPKI(t, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
}

// NewNamedPKI is NewPKI for a server whose certificate has the name localhost, and no address.
func NewNamedPKI(t testing.TB) *PKI {
	t.Helper()
	return newPKI(t, &x509.Certificate{DNSNames: []string{"localhost"}})
}

func newPKI(t testing.TB, server *x509.Certificate) *PKI {
	t.Helper()
	dir := t.TempDir()
	write := func(name, kind string, der []byte) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	var (
		ca    *x509.Certificate
		caKey *ecdsa.PrivateKey
	)
	// The first certificate signs itself and the rest.
	issue := func(name string, cert *x509.Certificate) (certFile, keyFile string) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		cert.Subject, cert.NotBefore, cert.NotAfter = pkix.Name{CommonName: name}, time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		if ca == nil {
			ca, caKey = cert, key
		}
		der, err := x509.CreateCertificate(rand.Reader, cert, ca, key.Public(), caKey)
		require.NoError(t, err)
		keyDER, err := x509.MarshalPKCS8PrivateKey(key)
		require.NoError(t, err)
		return write(name+".crt", "CERTIFICATE", der), write(name+".key", "PRIVATE KEY", keyDER)
	}
	var p PKI
	p.CAFile, _ = issue("ca", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, SubjectKeyId: []byte{1}})
	p.serverCert, p.serverKey = issue("server", server)
	p.CertFile, p.KeyFile = issue("client", &x509.Certificate{})
	return &p
}

// Misnamed is a configuration line that gives a server a certificate of this CA
// that has no name or address.
func (p *PKI) Misnamed() string {
	return fmt.Sprintf("tls-cert-file %q\ntls-key-file %q", p.CertFile, p.KeyFile)
}

// Start is the package's Start, with a second port that has TLS and demands a
// client certificate.
func (p *PKI) Start(t testing.TB, lines ...string) *Server {
	t.Helper()
	return start(t, p, lines)
}
