package existing

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

// chooseServerName is for a deployment that announces addresses which its
// certificate lacks, as managed clusters do. If those of the seeds and the masters
// are all good for the host of one URL, every node is verified against that from
// now on. The name comes from the user, never from a server.
func (s *Survey) chooseServerName(ctx context.Context, masters []string) {
	if s.target.TLS == nil {
		return
	}
	addrs := slices.Concat(s.target.Addrs, masters)
	if !anyCertificateFails(ctx, s.target, addrs) {
		return
	}
	for _, seed := range s.target.Addrs {
		secure := *s.target.TLS
		secure.Config = secure.Config.Clone()
		secure.Config.ServerName, _, _ = net.SplitHostPort(seed)
		named := s.target
		named.TLS = &secure
		if !anyCertificateFails(ctx, named, addrs) {
			s.target = named
			return
		}
	}
}

// anyCertificateFails leaves other failures for the greeting to report.
func anyCertificateFails(ctx context.Context, target lockimpl.Target, addrs []string) bool {
	ctx, cancel := context.WithTimeout(ctx, admin.ReplyTimeout)
	defer cancel()
	failed := make([]bool, len(addrs))
	var dialling sync.WaitGroup
	for i, addr := range addrs {
		dialling.Go(func() {
			conn, err := target.Dial(ctx, "tcp", addr)
			if err == nil {
				_ = conn.Close()
			}
			_, failed[i] = errors.AsType[*tls.CertificateVerificationError](err)
		})
	}
	dialling.Wait()
	return slices.Contains(failed, true)
}
