// Package docker runs servers in containers, through Testcontainers.
//
// It turns off Testcontainers' reaper and log for the whole process. The reaper
// is an image to pull and a port on every interface; Clean does its job.
package docker

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/internal/server"
)

const (
	// DefaultImage is the official image that an empty Config.Image stands for.
	DefaultImage = "redis:8.2.2"
	// HostImage stands for an image made of this machine's server.
	HostImage = "host"

	// connectTimeout bounds the search for an engine, and callTimeout each
	// later call that changes something.
	connectTimeout = 10 * time.Second
	callTimeout    = 45 * time.Second
)

// ErrUnavailable means that no usable Docker engine answers.
var ErrUnavailable = errors.New("no Docker engine is available")

// Config chooses the image and the network path.
type Config struct {
	// Image is pulled if it is not present, and must have redis-server in its
	// PATH. Empty means DefaultImage, or HostImage if that cannot be had.
	Image string
	// Server is the path, or the name in PATH, of the server that HostImage is
	// made of. With a Server, an empty Image means HostImage.
	Server string
	// Publish reaches the servers through ports published on loopback, even
	// where the containers' own addresses, which are faster, could be dialled.
	Publish bool
	// Notify, if not nil, gets a line of progress before each slow step.
	Notify func(string)
}

// Runtime is a containers.Runtime. It holds nothing that needs closing.
type Runtime struct {
	engine
	image   image
	publish bool
	// subnets is held from finding a free subnet to taking it.
	subnets sync.Mutex
}

// New connects to the engine, removes what dead runs left, and gets the image.
func New(ctx context.Context, config Config) (*Runtime, error) {
	if config.Server != "" && config.Image != "" && config.Image != HostImage {
		return nil, fmt.Errorf("image %s has its own server: leave out either image or server", config.Image)
	}
	if config.Notify == nil {
		config.Notify = func(string) {}
	}
	engine, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	_, _ = engine.clean(ctx) // Another run's leftovers are no reason for this one to fail.
	image, err := engine.obtain(ctx, config, DefaultImage)
	if err != nil {
		return nil, err
	}
	r := &Runtime{engine: engine, image: image, publish: config.Publish}
	if config.Image != "" && config.Image != HostImage {
		if err := r.checkVersion(ctx); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// checkVersion runs the image's server, and refuses it if it is too old.
func (r *Runtime) checkVersion(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	site, err := r.Provision(ctx, 1)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.Remove()) }()
	exit, err := site.Hosts[0].Start(ctx, containers.Launch{Args: []string{server.VersionFlag}})
	if err != nil {
		return fmt.Errorf("run %s in image %s: %w", serverName, r.image.name, err)
	}
	select {
	case ended := <-exit:
		return server.CheckVersion("the server in image "+r.image.name, ended.Log, "set image to a newer one, such as "+DefaultImage)
	case <-ctx.Done():
		return fmt.Errorf("ask image %s for its version: %w", r.image.name, context.Cause(ctx))
	}
}

// Platform is that of the image.
func (r *Runtime) Platform() (string, string) { return "linux", r.image.arch }

type engine struct {
	provider *testcontainers.DockerProvider
	api      client.APIClient
}

var quietTestcontainers = sync.OnceValue(func() error {
	log.SetDefault(log.NewNoopLogger())
	return os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
})

// connect abandons the search after connectTimeout, since Testcontainers takes
// no context for it.
func connect(ctx context.Context) (engine, error) {
	if err := quietTestcontainers(); err != nil {
		return engine{}, err
	}
	search, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var found engine
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = discover(search)
		done <- err
	}()
	var err error
	select {
	case err = <-done:
		if err == nil {
			return found, nil
		}
	case <-search.Done():
		err = fmt.Errorf("no answer in %v", connectTimeout)
	}
	if ctx.Err() != nil {
		return engine{}, context.Cause(ctx)
	}
	return engine{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func discover(ctx context.Context) (engine, error) {
	// Testcontainers would pass over a dead DOCKER_HOST and take another engine.
	if os.Getenv(client.EnvOverrideHost) != "" {
		named, err := client.New(client.FromEnv)
		if err != nil {
			return engine{}, err
		}
		defer func() { _ = named.Close() }()
		if err := usable(ctx, named); err != nil {
			return engine{}, err
		}
	}
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return engine{}, err
	}
	return engine{provider: provider, api: provider.Client()}, usable(ctx, provider.Client())
}

// usable refuses an engine on another machine, whose loopback ports and private
// networks cannot be reached from here.
func usable(ctx context.Context, api client.APIClient) error {
	host, err := url.Parse(api.DaemonHost())
	if err != nil {
		return err
	}
	if ip, _ := netip.ParseAddr(host.Hostname()); host.Scheme != "unix" && host.Hostname() != "localhost" && !ip.IsLoopback() {
		return fmt.Errorf("the engine at %s is on another machine", host.Redacted())
	}
	_, err = api.Ping(ctx, client.PingOptions{})
	return err
}

// uninterrupted is the context for a call that changes something. The engine
// would finish a cancelled call anyway, perhaps after the clean-up.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
}
