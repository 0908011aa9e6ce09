package plan

import (
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/internal/holdfile"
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
	read map[holdSource]workloads.HoldTime
}

// completeHold reads the hold times from their file, if they have one.
func (c *Combination) completeHold() error {
	f := c.holdFile
	switch {
	case f.holdSource == holdSource{}:
		return nil
	case f.path == "":
		return errors.New("hold-column, hold-unit and hold-decimal describe a file; add hold-file")
	case c.given("hold"):
		return errors.New("hold and hold-file both say how long the work takes; drop one")
	}
	if _, known := f.read[f.holdSource]; !known {
		samples, err := holdfile.Read(f.path, f.Options)
		if err != nil {
			return fmt.Errorf("%s: %w", c.values["hold-file"][0].Place, err)
		}
		f.read[f.holdSource] = workloads.SampledHold(samples.Times)
	}
	c.Load.Hold = f.read[f.holdSource]
	return nil
}
