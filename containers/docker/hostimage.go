package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/errdefs"

	"github.com/lockbench/lockbench/containers/internal/server"
)

// hostImage returns an image of this machine's server and its libraries.
func (e engine) hostImage(ctx context.Context, config Config) (image, error) {
	if runtime.GOOS != "linux" {
		return image{}, fmt.Errorf("%w for the local server: an image of it needs a Linux host", ErrUnavailable)
	}
	binary, err := server.Find(config.Server)
	if err != nil {
		return image{}, err
	}
	if err := binary.CheckVersion(ctx); err != nil {
		return image{}, err
	}
	return e.imageOf(ctx, binary, config.Notify)
}

// imageOf names the image after its content, and it stays, as a pulled image
// does. Runs that make it at the same time make the same image.
func (e engine) imageOf(ctx context.Context, binary server.Binary, notify func(string)) (image, error) {
	layer, libraryPath, err := serverLayer(ctx, binary.Path)
	if err != nil {
		return image{}, fmt.Errorf("make an image of %s: %w", binary.Path, err)
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(layer))
	name := "lockbench-host:" + digest[:12]
	if found, err := e.inspect(ctx, name); !errdefs.IsNotFound(err) {
		return found, err
	}
	notify(fmt.Sprintf("making image %s of %s", name, binary.Path))
	description := fmt.Sprintf(`{"os":"linux","architecture":%q,"created":"1970-01-01T00:00:00Z",`+
		`"config":{"Env":["PATH=/usr/local/bin",%s]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}`,
		runtime.GOARCH, strconv.Quote("LD_LIBRARY_PATH="+libraryPath), digest)
	manifest := fmt.Sprintf(`[{"Config":"config.json","RepoTags":[%q],"Layers":["layer.tar"]}]`, name)
	saved, err := archive([]file{
		{"manifest.json", 0o644, []byte(manifest)}, {"config.json", 0o644, []byte(description)}, {"layer.tar", 0o644, layer},
	})
	if err != nil {
		return image{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	progress, err := e.api.ImageLoad(ctx, bytes.NewReader(saved))
	if err != nil {
		return image{}, fmt.Errorf("load image %s: %w", name, err)
	}
	defer func() { _ = progress.Close() }()
	said, readErr := io.ReadAll(progress)
	found, err := e.inspect(ctx, name)
	if err != nil {
		return image{}, fmt.Errorf("load image %s: %w %s", name, errors.Join(readErr, err), said)
	}
	return found, nil
}

// serverLayer returns a file system with the server, and where its libraries are.
func serverLayer(ctx context.Context, program string) (layer []byte, libraryPath string, err error) {
	paths, err := libraries(ctx, program)
	if err != nil {
		return nil, "", err
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return nil, "", err
	}
	files := []file{{"usr/local/bin/" + serverName, 0o755, content}}
	var dirs []string
	for _, path := range paths {
		if content, err = os.ReadFile(path); err != nil {
			return nil, "", err
		}
		files = append(files, file{strings.TrimPrefix(filepath.Clean(path), "/"), 0o755, content})
		dirs = append(dirs, filepath.Dir(path))
	}
	layer, err = archive(files)
	return layer, strings.Join(slices.Compact(dirs), ":"), err
}

var libraryLine = regexp.MustCompile(`(?m)(?:=> |^\s*)(/.*) \(0x`)

// libraries returns the shared libraries and the loader that a program needs.
func libraries(ctx context.Context, program string) ([]string, error) {
	parsed, err := elf.Open(program)
	if err != nil {
		return nil, fmt.Errorf("it is not a Linux program: %w", err)
	}
	defer func() { _ = parsed.Close() }()
	if !slices.ContainsFunc(parsed.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return nil, nil
	}
	listing, err := exec.CommandContext(ctx, "ldd", program).Output()
	if err != nil {
		return nil, fmt.Errorf("ldd: %w", err)
	}
	var paths []string
	for _, match := range libraryLine.FindAllStringSubmatch(string(listing), -1) {
		// The loader is listed under both its names where they differ.
		paths = append(paths, strings.Split(match[1], " => ")...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

type file struct {
	name    string
	mode    int64
	content []byte
}

// archive returns a tar file that depends on nothing but the files.
func archive(files []file) ([]byte, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for _, f := range files {
		if err := writer.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}
