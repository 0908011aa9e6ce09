//go:build !linux

package subprocess

import "syscall"

// attributes give a child its own process group, out of the reach of Ctrl-C.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
