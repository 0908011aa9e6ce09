package subprocess

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

const (
	protocolVersion = 1
	maxLine         = 64 << 10 // bytes
	// maxUnixMS is in 2262, where time.Unix's nanoseconds overflow.
	maxUnixMS = 9.2e12
)

const (
	opOpen    = "open"
	opPing    = "ping"
	opAcquire = "acquire"
	opRelease = "release"

	statusOK = "ok"

	eventRenewed = "renewed"
	eventLost    = "lost"
)

// outcomes maps a reply's status to the contract's error.
var outcomes = map[string]error{
	statusOK:      nil,
	"busy":        lockimpl.ErrBusy,
	"no_quorum":   lockimpl.ErrNoQuorum,
	"not_held":    lockimpl.ErrNotHeld,
	"timeout":     context.DeadlineExceeded,
	"unknown":     lockimpl.ErrUnknown,
	"unsupported": lockimpl.ErrUnsupported,
	"error":       errors.New("the lock reported an error"),
}

// request is a line to the child.
type request struct {
	ID       uint64      `json:"id"`
	Op       string      `json:"op"`
	Protocol int         `json:"protocol,omitempty"`
	Target   *wireTarget `json:"target,omitempty"`
	Key      string      `json:"key,omitempty"`
	TTLMS    int64       `json:"ttl_ms,omitempty"`
	WaitMS   int64       `json:"wait_ms,omitempty"`
	Lease    uint64      `json:"lease,omitempty"`
}

type wireTarget struct {
	Topology lockimpl.Topology `json:"topology"`
	Addrs    []string          `json:"addrs"`
	Primary  string            `json:"primary,omitempty"`
	Username string            `json:"username,omitempty"`
	Password string            `json:"password,omitempty"`
	DB       int               `json:"db"`
	TLS      *wireTLS          `json:"tls,omitempty"`
	Routes   map[string]string `json:"routes,omitzero"`
	// SentinelLogin is absent if the Sentinels take Username and Password, and
	// empty if they take none.
	SentinelLogin *wireLogin `json:"sentinel_login,omitempty"`
}

type wireLogin struct {
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

type wireTLS struct {
	CAFile   string `json:"ca_file,omitempty"`
	CertFile string `json:"cert_file,omitempty"`
	KeyFile  string `json:"key_file,omitempty"`
	// ServerName is what every certificate must name, in place of the host that is dialled.
	ServerName string `json:"server_name,omitempty"`
}

func openRequest(t lockimpl.Target) request {
	target := &wireTarget{
		Topology: t.Topology, Addrs: t.Addrs, Primary: t.Primary,
		Username: t.Username, Password: t.Password, DB: t.DB, Routes: t.Routes,
		SentinelLogin: (*wireLogin)(t.SentinelLogin),
	}
	if t.TLS != nil {
		target.TLS = &wireTLS{CAFile: t.TLS.CAFile, CertFile: t.TLS.CertFile, KeyFile: t.TLS.KeyFile}
		if t.TLS.Config != nil {
			target.TLS.ServerName = t.TLS.Config.ServerName
		}
	}
	return request{Op: opOpen, Protocol: protocolVersion, Target: target}
}

// message is a line from the child: a reply, or an event about a lease.
type message struct {
	ID      uint64  `json:"id"`
	Status  string  `json:"status"`
	Message string  `json:"message"`
	Event   string  `json:"event"`
	Lease   uint64  `json:"lease"`
	UntilMS float64 `json:"until_ms"`
	Fence   uint64  `json:"fence"`

	Protocol int               `json:"protocol"`
	Library  string            `json:"library"`
	Version  string            `json:"version"`
	Options  map[string]string `json:"options"`
	Versions versionList       `json:"versions"`
}

// versionList maps libraries to their versions. Protocol 1 lets an adapter send a
// field that lockbench does not know, so one of another shape is ignored.
type versionList map[string]string

func (v *versionList) UnmarshalJSON(text []byte) error {
	_ = json.Unmarshal(text, (*map[string]string)(v))
	return nil
}

// parse checks all that can be checked of a line on its own.
func parse(line []byte) (message, error) {
	var m message
	if err := json.Unmarshal(line, &m); err != nil {
		return m, err
	}
	_, knownStatus := outcomes[m.Status]
	switch {
	case m.UntilMS < 0 || m.UntilMS > maxUnixMS:
		return m, errUntil
	case m.Event == "" && m.ID == 0:
		return m, errors.New(`it has neither "id" nor "event"`)
	case m.Event == "" && !knownStatus:
		return m, errors.New(`its "status" is missing or unknown`)
	case m.Event == "":
		return m, nil
	case m.Event != eventRenewed && m.Event != eventLost:
		return m, fmt.Errorf(`"event" must be %q or %q`, eventRenewed, eventLost)
	case m.Lease == 0:
		return m, errors.New(`an event needs "lease"`)
	case m.Event == eventRenewed && m.UntilMS == 0:
		return m, errors.New(`a renewal needs "until_ms"`)
	}
	return m, nil
}

var errUntil = errors.New(`"until_ms" must be the lease's end in Unix milliseconds`)

// lasts returns the time from asked, when the lock was requested, to UntilMS.
func (m message) lasts(asked time.Time) (time.Duration, error) {
	lasts := time.Unix(0, int64(m.UntilMS*1e6)).Sub(asked)
	if lasts < -time.Minute {
		// A duration or a time in seconds would excuse every violation as an overrun.
		return 0, errUntil
	}
	return lasts, nil
}
