package subprocess

import "syscall"

// attributes give a child its own process group, out of the reach of Ctrl-C,
// and have the kernel kill it if this process dies first.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
