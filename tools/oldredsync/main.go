// Oldredsync is an exec: adapter for two old releases of redsync, which renews
// each lease with Extend. In v4.12.0, an Extend that fails on one node deletes the
// key on all of them, and can still report success. v4.12.1 mends that.
//
//	go build -C tools/oldredsync -o ../../bin/redsync-v4.12.0
//	go build -C tools/oldredsync -o ../../bin/redsync-v4.12.1 -modfile v4.12.1.mod
//
// It is a module of its own, since depending on lockbench would raise the version.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"sync"
	"time"
)

// request is a line from lockbench. See docs/reference/protocol.md.
type request struct {
	ID       uint64 `json:"id"`
	Op       string `json:"op"`
	Protocol int    `json:"protocol"`
	Target   target `json:"target"`
	Key      string `json:"key"`
	TTLMS    int64  `json:"ttl_ms"`
	Lease    uint64 `json:"lease"`
}

type target struct {
	Topology string    `json:"topology"`
	Addrs    []string  `json:"addrs"`
	Username string    `json:"username"`
	Password string    `json:"password"`
	DB       int       `json:"db"`
	TLS      *struct{} `json:"tls"`
}

// message is a reply or an event.
type message struct {
	ID       uint64  `json:"id,omitempty"`
	Status   string  `json:"status,omitempty"`
	Message  string  `json:"message,omitempty"`
	Event    string  `json:"event,omitempty"`
	Lease    uint64  `json:"lease,omitempty"`
	UntilMS  float64 `json:"until_ms,omitempty"`
	Protocol int     `json:"protocol,omitempty"`
	Library  string  `json:"library,omitempty"`
	Version  string  `json:"version,omitempty"`
}

func unixMS(t time.Time) float64 { return float64(t.UnixMicro()) / 1000 }

var stdout sync.Mutex

func send(m message) {
	stdout.Lock()
	defer stdout.Unlock()
	if err := json.NewEncoder(os.Stdout).Encode(m); err != nil {
		log.Fatal(err)
	}
}

func main() {
	a := &adapter{leases: map[uint64]*lease{}}
	for input := json.NewDecoder(os.Stdin); ; {
		var r request
		if err := input.Decode(&r); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		switch r.Op {
		case "open":
			a.open(r)
		case "ping":
			send(message{ID: r.ID, Status: "ok"})
		case "acquire":
			go a.acquire(r)
		case "release":
			go a.release(r)
		default:
			send(message{ID: r.ID, Status: "error", Message: "unknown op " + r.Op})
		}
	}
}
