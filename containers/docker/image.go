package docker

import (
	"context"
	"fmt"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

const (
	// registryTimeout is how long the registry of the default image may take to
	// answer at all, and pullTimeout bounds any whole pull.
	registryTimeout = 8 * time.Second
	pullTimeout     = 15 * time.Minute
)

// image is present in the engine.
type image struct{ name, arch string }

// obtain falls back to the host's server only from the official image. One that
// the user named is what they want measured.
func (e engine) obtain(ctx context.Context, config Config, official string) (image, error) {
	if config.Image == HostImage || config.Server != "" {
		return e.hostImage(ctx, config)
	}
	if config.Image != "" {
		return e.pulled(ctx, config.Image, pullTimeout, config.Notify)
	}
	found, pullErr := e.pulled(ctx, official, registryTimeout, config.Notify)
	if pullErr == nil || ctx.Err() != nil {
		return found, pullErr
	}
	config.Notify(fmt.Sprintf("could not pull %s, so the image is made of this machine's server", official))
	found, err := e.hostImage(ctx, config)
	if err != nil {
		return image{}, fmt.Errorf("%w; %w", pullErr, err)
	}
	return found, nil
}

func (e engine) inspect(ctx context.Context, name string) (image, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := e.api.ImageInspect(ctx, name)
	return image{name: name, arch: found.Architecture}, err
}

func (e engine) pulled(ctx context.Context, name string, firstAnswer time.Duration, notify func(string)) (image, error) {
	found, err := e.inspect(ctx, name)
	if errdefs.IsNotFound(err) {
		notify("pulling " + name)
		err = e.pull(ctx, name, firstAnswer)
		if err == nil {
			found, err = e.inspect(ctx, name)
		}
	}
	if err != nil {
		return image{}, fmt.Errorf("get image %s: %w", name, err)
	}
	return found, nil
}

// pull tries once. Testcontainers' own pull retries until its context ends.
func (e engine) pull(ctx context.Context, name string, firstAnswer time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	var options client.ImagePullOptions
	if _, login, err := testcontainers.DockerImageAuth(ctx, name); err == nil {
		if options.RegistryAuth, err = authconfig.Encode(login); err != nil {
			return err
		}
	}
	silent := time.AfterFunc(firstAnswer, cancel)
	progress, err := e.api.ImagePull(ctx, name, options)
	if !silent.Stop() {
		return fmt.Errorf("the registry did not answer in %v", firstAnswer)
	}
	if err != nil {
		return err
	}
	return progress.Wait(ctx)
}
