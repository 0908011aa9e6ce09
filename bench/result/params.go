package result

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Params are a trial's settings, spelt as users type them. Repetitions of one
// combination have equal Params. Settings that do not apply are empty.
//
// Each field is a setting, named by its JSON key with "-" for "_". Reports list
// the settings in the order of the fields.
type Params struct {
	// Name is the user's label for the group of trials.
	Name string `json:"name,omitempty"`
	// Scenario and Variant are set for scripted trials, whose speed means nothing.
	Scenario string `json:"scenario,omitempty"`
	Variant  string `json:"variant,omitempty"`

	Lock     string `json:"lock"`
	Topology string `json:"topology"`
	Fsync    string `json:"fsync"`
	Replicas int    `json:"replicas,omitempty"` // for each master; 0 is the default
	Options  string `json:"options,omitempty"`  // of the lock: "tries=8 fail-fast=on"
	Renew    bool   `json:"renew"`
	Fence    bool   `json:"fence"`
	Ack      string `json:"ack,omitempty"`
	// RestartDelay is set only for a probe.
	RestartDelay bool `json:"restart_delay,omitempty"`

	Clients   int     `json:"clients"`
	Instances int     `json:"instances"`
	Keys      string  `json:"keys"` // a count, or "own"
	Skew      float64 `json:"skew,omitempty"`
	Hold      string  `json:"hold,omitempty"`
	TTL       string  `json:"ttl"`
	Rate      float64 `json:"rate,omitempty"` // arrivals a second; 0 is a closed loop
	Arrivals  string  `json:"arrivals,omitempty"`
	Stages    string  `json:"stages,omitempty"` // in place of Rate, if the rate setting has stages
	SLO       string  `json:"slo,omitempty"`    // set on the steps of a capacity search
	Fault     string  `json:"fault,omitempty"`  // several are joined by "; "

	// Each of these is empty at its default.
	Store          string `json:"store,omitempty"` // without its password
	Stock          int64  `json:"stock,omitempty"` // of each key
	Commit         string `json:"commit,omitempty"`
	KeysPerRequest int    `json:"keys_per_request,omitempty"`
	KeyOrder       string `json:"key_order,omitempty"` // set if a request has several

	Waiting     string `json:"waiting,omitempty"`
	RetryDelay  string `json:"retry_delay,omitempty"`
	Transport   string `json:"transport,omitempty"`
	NodeTimeout string `json:"node_timeout,omitempty"`
	Timeout     string `json:"timeout,omitempty"`

	RTT         string `json:"rtt,omitempty"`
	DiskLatency string `json:"disk_latency,omitempty"`
	Runtime     string `json:"runtime,omitempty"`
	Image       string `json:"image,omitempty"`
	Server      string `json:"server,omitempty"`
	Redis       string `json:"redis,omitempty"` // without its password

	Duration string `json:"duration,omitempty"`
	Warmup   string `json:"warmup,omitempty"`
	Seed     int64  `json:"seed"`
}

// The values of Params.Scenario that are not the name of a scenario.
const (
	// ProbeScenario marks the trials that fill the trade-off table. Their Variant
	// is the kind of fault.
	ProbeScenario = "probe"
	// ContractScenario marks the rows of a card that every lock must pass. The
	// trial's Name is the card's, and its Variant is the row's id.
	ContractScenario = "contract"
	// FaultScenario marks the rows of a card that show what a lock survives. Such a
	// row fails only for a violation that is the lock's own fault.
	FaultScenario = "fault"
	// ReplayScenario marks the replay of a schedule's file. Its Variant is the
	// property that the file names, if it names one.
	ReplayScenario = "replay"
)

// Scripted reports whether the trial followed a script, and so has no speed.
func (p Params) Scripted() bool { return p.Scenario != "" }

// OnCard reports whether the trial is a row of a report card.
func (p Params) OnCard() bool { return p.Scenario == ContractScenario || p.Scenario == FaultScenario }

// Open reports whether arrivals kept to a schedule, whatever the lock did.
func (p Params) Open() bool { return p.Rate > 0 || p.Stages != "" }

// Setting is one of a trial's settings, named as users type it. Value is empty
// if the setting is off or does not apply.
type Setting struct{ Name, Value string }

// String gives name=value, quoted where the value could be misread.
func (s Setting) String() string { return s.Name + "=" + wording.Quote(s.Value) }

// settingNames has the name of each field of Params.
var settingNames = lists.Map(reflect.VisibleFields(reflect.TypeFor[Params]()), func(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return strings.ReplaceAll(key, "_", "-")
})

// Settings lists every field of p, in the order of the fields.
func (p Params) Settings() []Setting {
	fields := reflect.ValueOf(&p).Elem()
	settings := make([]Setting, len(settingNames))
	for i, name := range settingNames {
		settings[i].Name = name
		// 0 is a seed like any other.
		if field := fields.Field(i); !field.IsZero() || name == "seed" {
			settings[i].Value = settingText(field)
		}
	}
	return settings
}

func settingText(field reflect.Value) string {
	switch field.Kind() {
	case reflect.String:
		return field.String()
	case reflect.Bool:
		return "on"
	case reflect.Float64:
		return strconv.FormatFloat(field.Float(), 'f', -1, 64)
	}
	return fmt.Sprint(field)
}
