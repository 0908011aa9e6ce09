package docker

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/internal/server"
)

const (
	serverName  = "redis-server"
	watcherFile = "lockbench-watcher"
	// dataDir is in no image, so its volume belongs to root, as whom the server
	// runs without any capability.
	dataDir = "/lockbench"
)

// machine is one container, which a restart keeps.
type machine struct {
	site      *site
	name      string
	ip        netip.Addr
	published string // the loopback port, if there is one
	container testcontainers.Container
	// keeper, on a network with one server, runs beside a server that restarts.
	// A bridge goes down with its last container and takes a second to return.
	keeper *machine
}

func (m *machine) Start(ctx context.Context, launch containers.Launch) (<-chan containers.Exit, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	files := []file{{containers.ConfigFile, 0o600, []byte(launch.Config)}}
	if m.container == nil {
		if m.keeper != nil && launch.Restarts {
			idle := containers.Launch{Config: "port 0\nunixsocket idle.sock\nhz 1\n", Args: []string{containers.ConfigFile}}
			if _, err := m.keeper.Start(ctx, idle); err != nil {
				return nil, err
			}
		}
		command := slices.Concat([]string{serverName}, launch.Args)
		if launch.Watcher != "" {
			watcher, err := os.ReadFile(launch.Watcher)
			if err != nil {
				return nil, err
			}
			files = append(files, file{watcherFile, 0o755, watcher})
			command = slices.Concat([]string{dataDir + "/" + watcherFile}, launch.WatcherArgs, command)
		}
		created, err := m.site.provider.CreateContainer(ctx, m.request(command))
		if err != nil {
			return nil, err
		}
		m.container = created
	}
	content, err := archive(files)
	if err != nil {
		return nil, err
	}
	_, err = m.site.api.CopyToContainer(ctx, m.name, client.CopyToContainerOptions{DestinationPath: dataDir, Content: bytes.NewReader(content)})
	if err != nil {
		return nil, fmt.Errorf("copy the configuration: %w", err)
	}
	wait := m.site.api.ContainerWait(m.site.life, m.name, client.ContainerWaitOptions{Condition: container.WaitConditionNextExit})
	exit := make(chan containers.Exit, 1)
	go func() {
		select {
		case result := <-wait.Result:
			exit <- containers.Exit{Status: fmt.Sprint("exit status ", result.StatusCode), Log: m.logTail()}
		case err := <-wait.Error:
			exit <- containers.Exit{Status: "Docker stopped answering", Log: err.Error()}
		}
	}()
	return exit, m.container.Start(ctx)
}

func (m *machine) request(command []string) testcontainers.ContainerRequest {
	exposed := fmt.Sprint(clientPort, "/tcp")
	return testcontainers.ContainerRequest{
		Name: m.name, Image: m.site.image.name, Labels: m.site.labels(),
		Entrypoint: command, Networks: []string{m.site.name}, ExposedPorts: []string{exposed},
		ConfigModifier: func(c *container.Config) {
			c.User, c.WorkingDir = "0", dataDir
			c.Env = append(c.Env, server.Locale)
			c.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
		},
		HostConfigModifier: func(c *container.HostConfig) {
			c.NetworkMode = container.NetworkMode(m.site.name)
			c.CapDrop, c.SecurityOpt = []string{"ALL"}, []string{"no-new-privileges"}
			c.LogConfig = container.LogConfig{Type: "json-file"}
			c.Mounts = []mount.Mount{{Type: mount.TypeVolume, Target: dataDir, VolumeOptions: &mount.VolumeOptions{Labels: m.site.labels()}}}
			// Testcontainers would otherwise ask for a port on every interface.
			// An internal network ignores the binding.
			c.PortBindings = network.PortMap{network.MustParsePort(exposed): {{HostIP: netip.MustParseAddr(loopback), HostPort: m.published}}}
		},
		EndpointSettingsModifier: func(endpoints map[string]*network.EndpointSettings) {
			ip := m.ip.As4()
			endpoints[m.site.name] = &network.EndpointSettings{IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: m.ip},
				// With the same hardware address, peers reach it at once after a restart.
				MacAddress: network.HardwareAddr{0x02, 0x42, ip[0], ip[1], ip[2], ip[3]}}
		},
	}
}

func (m *machine) logTail() string {
	ctx, cancel := context.WithTimeout(m.site.life, callTimeout)
	defer cancel()
	stream, err := m.site.api.ContainerLogs(ctx, m.name, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "12"})
	if err != nil {
		return err.Error()
	}
	defer func() { _ = stream.Close() }()
	var log strings.Builder
	if _, err := stdcopy.StdCopy(&log, &log, stream); err != nil {
		log.WriteString(err.Error())
	}
	return log.String()
}

func (m *machine) Signal(ctx context.Context, name string) error {
	_, err := m.site.api.ContainerKill(ctx, m.name, client.ContainerKillOptions{Signal: name})
	return err
}
