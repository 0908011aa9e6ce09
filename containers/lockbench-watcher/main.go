//go:build linux

// Command lockbench-watcher runs a Redis server, performs each of its fsync
// calls for it, and so knows what a power loss would leave of its files.
//
//	lockbench-watcher [-latency 2ms] SERVER [ARG...]
//
// It runs in the server's data folder, needs no privileges, and obeys signals:
//
//	SIGUSR1, SIGTERM  kill the server; unsynced data stays unsynced for the next run
//	SIGUSR2           kill the server, and cut each file back to its synced length
//	SIGTSTP, SIGCONT  freeze and thaw the server
//	SIGTTIN, SIGTTOU  block the syncs of the append-only file, and let them finish
//
// Its last line of output reports what it saw. It uses only the standard
// library of Go 1.22, because lockbench builds it from embedded source.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// syncers is more than the threads and children of a server that sync at once.
const syncers = 4

func main() {
	latency := flag.Duration("latency", 0, "time added to each sync")
	period := flag.Duration("period", 10*time.Millisecond, "how often to look for new writes, which bounds the error in the age of a loss")
	flag.Parse()
	if err := watch(flag.Args(), *latency, *period); err != nil {
		fmt.Println("lockbench-watcher:", err)
		os.Exit(1)
	}
}

func watch(command []string, latency, period time.Duration) error {
	if len(command) == 0 {
		return errors.New("no server to run")
	}
	orders := make(chan os.Signal, 16)
	signal.Notify(orders, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTERM, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGTTIN, syscall.SIGTTOU)
	files, err := openLedger(latency)
	if err != nil {
		return err
	}

	// The server inherits this thread's filter, and dies with this thread.
	runtime.LockOSThread()
	calls, err := interceptSyncs()
	if err != nil {
		return fmt.Errorf("cannot intercept fsync, which needs seccomp user notification (Linux 5.0): %w", err)
	}
	for range syncers {
		go calls.serve(files.sync)
	}
	server := exec.Command(command[0], command[1:]...) //nolint:noctx // Signals end it.
	server.Stdout, server.Stderr = os.Stdout, os.Stderr
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := server.Start(); err != nil {
		return err
	}
	return supervise(server, files, orders, period)
}

func supervise(server *exec.Cmd, files *ledger, orders <-chan os.Signal, period time.Duration) error {
	ended := make(chan struct{})
	go func() {
		_ = server.Wait() // ProcessState has the outcome.
		close(ended)
	}()
	// A signal fails only if the server has ended, which ended reports.
	send := func(s syscall.Signal) { _ = syscall.Kill(-server.Process.Pid, s) }
	survey := time.NewTicker(period)
	for {
		select {
		case <-survey.C:
			files.survey()
		case <-ended:
			send(syscall.SIGKILL) // for its children
			return fmt.Errorf("the server ended: %v", server.ProcessState)
		case order := <-orders:
			switch order {
			case syscall.SIGTSTP:
				send(syscall.SIGSTOP)
			case syscall.SIGCONT:
				send(syscall.SIGCONT)
			case syscall.SIGTTIN, syscall.SIGTTOU:
				files.blocked.Store(order == syscall.SIGTTIN)
			default:
				syncs, syncing, slowest := files.stop()
				send(syscall.SIGKILL)
				died := time.Now()
				<-ended
				cut, age, err := files.close(order == syscall.SIGUSR2, died)
				if err == nil {
					fmt.Printf("\nlockbench-watcher: syncs=%d syncing=%t cut=%d age=%d files=%d slowest=%d\n",
						syncs, syncing, cut, age.Nanoseconds(), len(files.survey()), slowest.Nanoseconds())
				}
				return err
			}
		}
	}
}
