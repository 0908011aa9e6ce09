package main

// This file speaks lockbench's exec: protocol for adapter.go. You need not change it.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

var (
	errBusy        = errors.New("someone else holds the key")
	errNotHeld     = errors.New("the lock was no longer ours")
	errUnsupported = errors.New("not supported")
)

// libraries matches the modules whose versions the results name.
var libraries = regexp.MustCompile(`(?i)redi|redsync|rueidis|valkey|[^bc]lock|mutex`)

type target struct {
	Topology           string
	Addrs              []string
	Primary            string
	Username, Password string
	DB                 int
	TLS                map[string]string
	Routes             map[string]string
}

type request struct {
	ID, Lease uint64
	Op, Key   string
	Protocol  int
	Target    target
	TTL       int64 `json:"ttl_ms"`
	Wait      int64 `json:"wait_ms"`
}

type reply struct {
	ID       uint64            `json:"id"`
	Status   string            `json:"status"`
	Message  string            `json:"message,omitempty"`
	Protocol int               `json:"protocol,omitempty"`
	Library  string            `json:"library,omitempty"`
	Versions map[string]string `json:"versions,omitempty"`
}

type server struct {
	mu      sync.Mutex
	lock    *lock
	leases  map[uint64]lease // by the id of the acquire
	replies *json.Encoder
}

func main() {
	s := &server{leases: map[uint64]lease{}, replies: json.NewEncoder(os.Stdout)}
	os.Stdout = os.Stderr // A stray print must not pass for a reply.
	for requests := json.NewDecoder(os.Stdin); ; {
		var r request
		if requests.Decode(&r) != nil {
			return // lockbench has gone.
		}
		go s.answer(r)
	}
}

func (s *server) answer(r request) {
	err := s.perform(r)
	out := reply{ID: r.ID, Status: statusOf(err)}
	if err != nil {
		out.Message = fmt.Sprintf("%.500s", err)
	} else if r.Op == "open" {
		out.Protocol, out.Library, out.Versions = 1, "lockcheck", versions()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.replies.Encode(out) // It fails only once lockbench has gone.
}

func (s *server) perform(r request) (err error) {
	s.mu.Lock()
	l, held := s.lock, s.leases[r.Lease]
	delete(s.leases, r.Lease)
	s.mu.Unlock()
	switch r.Op {
	case "open":
		if r.Protocol != 1 {
			return fmt.Errorf("%w: this adapter speaks protocol 1", errUnsupported)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.lock, err = connect(r.Target)
	case "acquire":
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(r.Wait)*time.Millisecond)
		defer cancel()
		if held, err = l.acquire(ctx, r.Key, time.Duration(r.TTL)*time.Millisecond); err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.leases[r.ID] = held
		}
	case "release":
		err = l.release(context.Background(), held)
	}
	return err
}

func statusOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, errBusy):
		return "busy"
	case errors.Is(err, errNotHeld):
		return "not_held"
	case errors.Is(err, errUnsupported):
		return "unsupported"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "timeout"
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "unknown"
	}
	return "error"
}

func versions() map[string]string {
	found := map[string]string{"go": runtime.Version()}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range build.Deps {
			if libraries.MatchString(m.Path) {
				found[m.Path] = m.Version
				if m.Replace != nil {
					found[m.Path] = m.Replace.Path + " " + m.Replace.Version
				}
			}
		}
	}
	return found
}
