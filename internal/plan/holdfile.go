package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/holdfile"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/workloads"
)

// holdSource is a file of hold times, and how to read it.
type holdSource struct {
	path string
	holdfile.Options
}

type holdFile struct {
	holdSource
	// read is shared by a plan's combinations, so that each file is read once.
	read map[holdSource]holdTimes
}

type holdTimes struct {
	hold workloads.HoldTime
	// account says what was read, and what was left out or estimated.
	account string
}

// HoldFiles says what was read from each file of hold times.
func (m Matrix) HoldFiles() (accounts []string) {
	for _, c := range m {
		if account := c.holdFile.read[c.holdFile.holdSource].account; account != "" && !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

func addHoldCondition(c *Combination, text string) error {
	c.holdFile.Where = wording.Join(",", c.holdFile.Where, text)
	return nil
}

// completeHold reads the hold times from their file, if they have one.
func (c *Combination) completeHold() error {
	f := c.holdFile
	switch {
	case f.holdSource == holdSource{}:
		return nil
	case f.path == "":
		return errors.New("hold-column, hold-where, hold-count, hold-unit and hold-decimal describe a file; add hold-file")
	case c.given("hold"):
		return errors.New("hold and hold-file both say how long the work takes; drop one")
	}
	if _, known := f.read[f.holdSource]; !known {
		samples, err := holdfile.Read(f.path, f.Options)
		if err != nil {
			return fmt.Errorf("%s: %w", c.values["hold-file"][0].Place, err)
		}
		f.read[f.holdSource] = holdTimes{workloads.SampledHold(samples.Times), fmt.Sprintf("%s: read %v", f.path, samples)}
	}
	c.Load.Hold = f.read[f.holdSource].hold
	return nil
}
