package subprocess

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

const fakeFlag = "-fake-child"

// TestMain lets the test binary stand in for a child.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == fakeFlag {
		(&fake{out: bufio.NewWriter(os.Stdout), held: map[uint64]bool{}}).serve()
		return
	}
	os.Exit(m.Run())
}

func fakeCommand() Command { return Command(strconv.Quote(os.Args[0]) + " " + fakeFlag) }

// fake grants every key at once, except those that name a misdeed.
type fake struct {
	out     *bufio.Writer
	open    string // the first line
	delayed []uint64
	held    map[uint64]bool
}

func (f *fake) serve() {
	in := bufio.NewReaderSize(os.Stdin, maxLine)
	for {
		line, err := in.ReadBytes('\n')
		var r request
		if err != nil || json.Unmarshal(line, &r) != nil {
			return
		}
		switch r.Op {
		case opOpen:
			f.open = string(line)
			f.say(`{"id":%d,"status":"ok","protocol":1,"library":"fake","version":"1.2","versions":{"client":"3.4"},"options":{"pid":"%d"}}`, r.ID, os.Getpid())
		case opAcquire:
			f.acquire(r)
		default:
			delete(f.held, r.Lease)
			f.say(`{"id":%d,"status":"ok"}`, r.ID)
		}
		if in.Buffered() == 0 {
			_ = f.out.Flush()
		}
	}
}

func (f *fake) say(format string, args ...any) { _, _ = fmt.Fprintf(f.out, format+"\n", args...) }

func (f *fake) grant(id uint64) {
	f.held[id] = true
	f.say(`{"id":%d,"status":"ok","fence":%[1]d}`, id)
}

func (f *fake) acquire(r request) {
	verb, text, _ := strings.Cut(r.Key, " ")
	switch verb {
	case "say": // with the request's id in place of ID
		f.say("%s", strings.ReplaceAll(text, "ID", strconv.FormatUint(r.ID, 10)))
	case "report":
		f.say(`{"id":%d,"status":"busy","message":"held=%d delayed=%d ttl=%d wait=%d"}`, r.ID, len(f.held), len(f.delayed), r.TTLMS, r.WaitMS)
	case "delay":
		f.delayed = append(f.delayed, r.ID)
	case "catch-up":
		for _, id := range f.delayed {
			f.grant(id)
		}
		f.delayed = nil
		f.say(`{"id":%d,"status":"busy"}`, r.ID)
	case "die":
		fmt.Fprint(os.Stderr, strings.Repeat("early noise\n", 10_000), f.open, "last words\n")
		os.Exit(3)
	case "hang":
		fmt.Fprintln(os.Stderr, "last words")
		time.Sleep(time.Hour)
	case "flood":
		for {
			_, _ = f.out.WriteString(text)
		}
	case "fork": // a descendant that keeps the pipes open
		descendant := exec.Command("sleep", "600") //nolint:noctx // The locker must end it.
		descendant.Stdout, descendant.Stderr = os.Stdout, os.Stderr
		_ = descendant.Start()
		f.say(`{"id":%d,"status":"ok","fence":%d}`, r.ID, descendant.Process.Pid)
	default:
		f.grant(r.ID)
	}
}
