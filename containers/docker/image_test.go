package docker

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers/internal/port"
)

func TestOnlyTheDefaultImageFallsBackToTheHostsServer(t *testing.T) {
	engine, err := connect(t.Context())
	if errors.Is(err, ErrUnavailable) {
		t.Skip(err)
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
