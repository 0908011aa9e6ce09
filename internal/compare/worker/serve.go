package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/subprocess"
)

// warmupShare is how many times longer a slice is than its warm-up.
const warmupShare = 5

// Serve answers the requests from in until it ends, which also ends any load.
func Serve(ctx context.Context, in io.Reader, out io.Writer, catalogue []plan.Lock) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	requests := make(chan request)
	go func() {
		defer cancel()
		for decoder := json.NewDecoder(in); ctx.Err() == nil; {
			var r request
			if decoder.Decode(&r) != nil {
				return
			}
			select {
			case requests <- r:
			case <-ctx.Done():
			}
		}
	}()
	s := server{catalogue: catalogue}
	defer s.close()
	for {
		select {
		case <-ctx.Done():
			return nil
		case r := <-requests:
			text, err := json.Marshal(s.answer(ctx, r))
			if err == nil {
				_, err = fmt.Fprintf(out, "\n%s%s\n", mark, text)
			}
			if err != nil {
				return fmt.Errorf("reply: %w", err)
			}
		}
	}
}

type server struct {
	catalogue []plan.Lock
	trial     bench.Trial // its On is nil until the Setup
	adapters  subprocess.Pool
}

func (s *server) close() {
	s.adapters.Close()
	if s.trial.On != nil {
		_ = s.trial.On.Close() // it only closes connections
	}
}

func (s *server) answer(ctx context.Context, r request) reply {
	switch {
	case r.Version != version:
		return reply{Refusal: fmt.Sprintf("it speaks version %d of the worker protocol, not %d; build both sides with one release of lockbench", version, r.Version)}
	case r.Setup != nil:
		return s.setUp(ctx, *r.Setup)
	case r.Count:
		return reply{Trial: count(ctx, s.trial, r.Length)}
	}
	trial := s.trial
	trial.Repetition, trial.Load.Duration, trial.Load.Warmup = r.Repetition, r.Length, r.Length/warmupShare
	out, _ := bench.Run(ctx, trial) // the error is in the result
	out.Intervals = nil
	return reply{Trial: out}
}

func (s *server) setUp(ctx context.Context, setup Setup) reply {
	c, err := s.read(setup)
	if err != nil {
		return reply{Refusal: err.Error()}
	}
	s.trial = c.Trial(1)
	s.trial.Deploy, s.trial.Assess = nil, nil
	s.trial.Open = s.adapters.Keeping(s.trial.Open)
	if c.IsExisting() {
		c.Existing.Password, c.Existing.SentinelPassword = setup.Servers.Password, setup.Servers.SentinelPassword
		s.trial.On, err = c.Existing.Attach(ctx)
	} else {
		s.trial.On, err = existing.AttachTarget(ctx, setup.Servers.target())
	}
	if err != nil {
		return reply{Trial: result.Trial{Error: err.Error()}}
	}
	return reply{}
}

func (s *server) read(setup Setup) (*plan.Combination, error) {
	for name := range setup.Values {
		if _, err := plan.Lookup(name); err != nil {
			return nil, err
		}
	}
	matrix, err := plan.Plan{Flags: setup.Values}.Expand(s.catalogue)
	if err != nil {
		return nil, err
	}
	c := matrix[0]
	c.Servers.Topology = setup.Servers.Topology
	_, skipped, err := matrix[:1].Complete()
	if len(skipped) > 0 {
		err = errors.New(skipped[0].Reason)
	}
	return c, err
}
