//go:build !linux

package process

import "syscall"

// childAttributes cannot tie a server to its parent here. Clean ends orphans.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
