// Package owner marks what a run creates, so that a later run can tell whether
// the first is still alive.
package owner

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Self is the mark of this process. It has letters, digits and hyphens.
func Self() string {
	started, _ := status(os.Getpid())
	return fmt.Sprintf("%s-%d-%s", machine(), os.Getpid(), started)
}

// Dead reports whether the process with this mark has certainly ended. It is
// false for the mark of another machine or container, and for any other text.
func Dead(mark string) bool {
	parts := strings.Split(mark, "-")
	if len(parts) != 3 || parts[0] != machine() {
		return false
	}
	pid, err := strconv.Atoi(parts[1])
	if err != nil || pid < 1 {
		return false
	}
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return true
	}
	started, zombie := status(pid)
	return zombie || started != unknown && parts[2] != unknown && started != parts[2]
}

// machine stands for the space in which a process id has its meaning.
func machine() string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := sha256.Sum256([]byte(host + namespace))
	return fmt.Sprintf("%x", sum[:4])
}

const unknown = "0"

// status returns when a process started, which tells it from a later one with
// the same id. That is unknown where there is no /proc.
func status(pid int) (started string, zombie bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	afterName := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
	fields := strings.Fields(afterName)
	if len(fields) < 20 {
		return unknown, false
	}
	return fields[19], fields[0] == "Z"
}
