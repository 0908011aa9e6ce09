package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/suite"
)

// readPairing reads the arguments BASE NEW [PLAN].
func (a *app) readPairing(s settings, args []string) (*suite.Pairing, error) {
	var p plan.Plan
	var err error
	if len(args) == 3 {
		p, err = plan.ReadFile(args[2])
		if err != nil {
			return nil, err
		}
	}
	p, err = s.apply(p)
	if err != nil {
		return nil, err
	}
	p.Stores = a.stores
	pairing := &suite.Pairing{Plan: p}
	for i, place := range []string{"BASE", "NEW"} {
		pairing.Sides[i], err = a.readSide(args[i], place)
		if err != nil {
			return nil, err
		}
	}
	if p.Flags["lock"] != nil && pairing.BetweenLocks() {
		return nil, errors.New("--lock is for builds; here BASE and NEW are the locks")
	}
	return pairing, nil
}

// readSide takes what has a slash for a path, as a shell does, unless a colon comes
// first, as in exec:./adapter.
func (a *app) readSide(text, place string) (s suite.Side, err error) {
	s.Name = secret.Hide(text)
	first, _, hasSlash := strings.Cut(text, "/")
	if hasSlash && !strings.Contains(first, ":") {
		s.Program, err = exec.LookPath(text)
		if err != nil {
			return s, fmt.Errorf("%s is no program (%w); stored results are compared without --paired", place, err)
		}
		return s, nil
	}
	values := plan.Values{}
	if err := values.Add("lock", text, place); err != nil {
		return s, err
	}
	s.Lock = values["lock"]
	if len(s.Lock) > 1 {
		return s, fmt.Errorf("%s names %d locks; give one", place, len(s.Lock))
	}
	if _, err := (plan.Plan{Flags: values}).Expand(a.locks); err != nil {
		return s, fmt.Errorf("%w; a build is given as a path, such as ./old", err)
	}
	s.Program, err = os.Executable()
	return s, err
}
