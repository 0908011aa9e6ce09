package server

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

const (
	// oldestMajor is the first Redis with cluster-port, PEXPIRETIME, and the
	// folder of append-only files that a power loss cuts.
	oldestMajor    = 7
	versionTimeout = 5 * time.Second
)

// VersionFlag makes a server print its version and exit.
const VersionFlag = "--version"

var versionField = regexp.MustCompile(`(?i)server v=((\d+)\.[\d.]+)`)

// CheckVersion refuses a server whose reply to VersionFlag shows it to be too old.
// A reply with no version passes, since starting that program tells more.
func CheckVersion(name, reply, fix string) error {
	match := versionField.FindStringSubmatch(reply)
	if match == nil {
		return nil
	}
	if major, _ := strconv.Atoi(match[2]); major >= oldestMajor {
		return nil
	}
	return fmt.Errorf("%s is Redis %s, and lockbench needs %d.0 or later: %s", name, match[1], oldestMajor, fix)
}

// CheckVersion runs the program, and refuses it if it is too old.
func (b Binary) CheckVersion(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, b.Path, VersionFlag)
	cmd.Args[0], cmd.WaitDelay = b.Name, time.Second
	reply, _ := cmd.Output()
	return CheckVersion(b.Path, string(reply), "use Docker with the default image (--runtime docker, without image or server), "+
		"or install a newer server; on Ubuntu 22.04, add Redis's own apt repository (https://github.com/redis/redis-debian) and run apt install redis-tools")
}
