package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/internal/owner"
	"github.com/lockbench/lockbench/containers/internal/port"
)

const (
	ownerLabel = "lockbench.owner"
	siteLabel  = "lockbench.site"

	clientPort, busPort = 6379, 16379
	loopback            = "127.0.0.1"
)

// site is a network and its containers, all under one label.
type site struct {
	*Runtime
	name  string // of the network, and the start of the containers' names
	ports port.Set
	life  context.Context
	end   context.CancelFunc
}

// Provision makes a private network with a fixed address for each of n servers.
func (r *Runtime) Provision(ctx context.Context, n int) (*containers.Site, error) {
	s := &site{Runtime: r, name: "lockbench-" + strings.ToLower(rand.Text()[:10])}
	s.life, s.end = context.WithCancel(context.Background())
	provided, err := s.provide(ctx, n)
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return provided, nil
}

func (s *site) labels() map[string]string {
	return map[string]string{ownerLabel: owner.Self(), siteLabel: s.name}
}

func (s *site) provide(ctx context.Context, n int) (*containers.Site, error) {
	addresses, publish, err := s.createNetwork(ctx)
	if err != nil {
		return nil, fmt.Errorf("create a Docker network: %w", err)
	}
	provided := &containers.Site{
		Runtime: "docker", Image: s.image.name, Network: "container-address", Storage: "Docker volume", Remove: s.remove,
	}
	ip := addresses.Gateway
	for i := range n {
		ip = ip.Next()
		if !addresses.Subnet.Contains(ip.Next()) {
			return nil, fmt.Errorf("the Docker network %s is too small for %d servers", addresses.Subnet, n)
		}
		m := &machine{site: s, name: fmt.Sprint(s.name, "-", i+1), ip: ip}
		if n == 1 {
			m.keeper = &machine{site: s, name: s.name + "-keeper", ip: ip.Next()}
		}
		addr := net.JoinHostPort(ip.String(), strconv.Itoa(clientPort))
		if publish {
			published, err := s.ports.Add()
			if err != nil {
				return nil, err
			}
			m.published = strconv.Itoa(published)
			addr, provided.Network = net.JoinHostPort(loopback, m.published), "published-port"
		}
		provided.Hosts = append(provided.Hosts, containers.Host{Machine: m, IP: ip.String(), Port: clientPort, BusPort: busPort, Addr: addr})
	}
	return provided, nil
}

// createNetwork also says whether ports must be published. Fixed addresses need
// an explicit subnet, so a first network shows which one the engine has free.
// Another run may take that in between.
func (s *site) createNetwork(ctx context.Context) (addresses network.IPAMConfig, publish bool, err error) {
	s.subnets.Lock()
	defer s.subnets.Unlock()
	for range 10 {
		if ctx.Err() != nil {
			return addresses, false, context.Cause(ctx)
		}
		var reachable bool
		if addresses, reachable, err = s.freeSubnet(ctx); err != nil {
			return addresses, false, err
		}
		publish = s.publish || !reachable
		call, cancel := uninterrupted(ctx)
		// An internal network has no way out, and no published ports either.
		_, err = s.api.NetworkCreate(call, s.name, client.NetworkCreateOptions{
			Internal: !publish, Labels: s.labels(), IPAM: &network.IPAM{Config: []network.IPAMConfig{addresses}},
		})
		cancel()
		if err == nil {
			break
		}
	}
	return addresses, publish, err
}

func (s *site) freeSubnet(ctx context.Context) (addresses network.IPAMConfig, reachable bool, err error) {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	created, err := s.api.NetworkCreate(ctx, s.name, client.NetworkCreateOptions{Internal: true, Labels: s.labels()})
	if err != nil {
		return addresses, false, err
	}
	found, err := s.api.NetworkInspect(ctx, created.ID, client.NetworkInspectOptions{})
	if err != nil {
		return addresses, false, err
	}
	i := slices.IndexFunc(found.Network.IPAM.Config, func(c network.IPAMConfig) bool { return c.Subnet.Addr().Is4() })
	if i < 0 {
		return addresses, false, errors.New("it got no IPv4 subnet")
	}
	subnet := found.Network.IPAM.Config[i].Subnet
	reachable = hostIsOn("br-"+created.ID[:12], subnet)
	_, err = s.api.NetworkRemove(ctx, created.ID, client.NetworkRemoveOptions{})
	return network.IPAMConfig{Subnet: subnet, Gateway: subnet.Addr().Next()}, reachable, err
}

// hostIsOn reports whether this host has the network's own bridge, with an
// address in the subnet. Without it a container's address may be a stranger's,
// so that is never found out by dialling.
func hostIsOn(bridge string, subnet netip.Prefix) bool {
	device, err := net.InterfaceByName(bridge)
	if err != nil {
		return false
	}
	addrs, _ := device.Addrs()
	return slices.ContainsFunc(addrs, func(addr net.Addr) bool {
		own, err := netip.ParsePrefix(addr.String())
		return err == nil && own.Masked() == subnet
	})
}

func (s *site) remove() error {
	defer s.ports.Release()
	s.end()
	_, err := s.sweep(context.Background(), siteLabel+"="+s.name, func(map[string]string) bool { return true })
	return err
}
