package docker

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers/internal/port"
	"github.com/lockbench/lockbench/containers/internal/server"
	"github.com/lockbench/lockbench/internal/redistest"
)

func TestOnlyTheDefaultImageFallsBackToTheHostsServer(t *testing.T) {
	engine, err := connect(t.Context())
	if errors.Is(err, ErrUnavailable) {
		redistest.Need(t, "Docker", err)
	}
	require.NoError(t, err)
	var ports port.Set
	defer ports.Release()
	closed, err := ports.Add()
	require.NoError(t, err)
	unreachable := fmt.Sprintf("127.0.0.1:%d/redis:8", closed)
	var notes []string
	config := Config{Notify: func(note string) { notes = append(notes, note) }}

	found, err := engine.obtain(t.Context(), config, unreachable)
	require.NoError(t, err)
	require.Contains(t, found.name, "lockbench-host:")
	require.Contains(t, strings.Join(notes, "\n"), "could not pull "+unreachable)

	config.Image = unreachable
	_, err = engine.obtain(t.Context(), config, unreachable)
	require.ErrorContains(t, err, "get image "+unreachable)

	config.Image, notes = found.name, nil
	again, err := engine.obtain(t.Context(), config, unreachable)
	require.NoError(t, err)
	require.Equal(t, found, again)
	require.Empty(t, notes, "an image that is present is not pulled")
}

func TestAServerBelowRedis7IsRefusedAsAHostImageAndInAnyOther(t *testing.T) {
	engine, err := connect(t.Context())
	if errors.Is(err, ErrUnavailable) {
		redistest.Need(t, "Docker", err)
	}
	require.NoError(t, err)
	dir := t.TempDir()
	source := `package main; import "os"; func main() { os.Stdout.WriteString("Redis server v=6.0.16 sha=00000000:0\n") }`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "old.go"), []byte(source), 0o600))
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "old.go")
	build.Dir = dir
	require.NoError(t, build.Run())
	old := filepath.Join(dir, "old")

	_, err = New(t.Context(), Config{Server: old})
	require.ErrorContains(t, err, old+" is Redis 6.0.16")

	made, err := engine.imageOf(t.Context(), server.Binary{Path: old}, func(string) {})
	require.NoError(t, err)
	defer func() { _, _ = engine.api.ImageRemove(t.Context(), made.name, client.ImageRemoveOptions{}) }()
	_, err = New(t.Context(), Config{Image: made.name})
	require.ErrorContains(t, err, made.name+" is Redis 6.0.16")

	current, err := New(t.Context(), Config{Image: HostImage})
	require.NoError(t, err)
	_, err = New(t.Context(), Config{Image: current.image.name})
	require.NoError(t, err)
}

func TestDeadDockerHostIsUnavailableRatherThanPassedOver(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	_, err := New(t.Context(), Config{Image: HostImage})
	require.ErrorIs(t, err, ErrUnavailable)
	_, err = Clean(t.Context())
	require.ErrorIs(t, err, ErrUnavailable)
}

func TestAddressesAreNotDialledWithoutTheNetworksOwnBridge(t *testing.T) {
	require.False(t, hostIsOn("br-000000000000", netip.MustParsePrefix("127.0.0.0/8")))
}
