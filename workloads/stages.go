package workloads

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxStages bounds the stages of one load.
const MaxStages = 100

// Stage is a span in which the arrivals a second go in a straight line from one
// rate to another. A steady stage has the same for both.
type Stage struct {
	From, To float64
	For      time.Duration
}

// Stages follow one another, from the end of the warm-up.
type Stages []Stage

var (
	betweenStages = regexp.MustCompile(`(?i)[\s,]+(?:and\s+)?then\s+`)
	stageSyntax   = regexp.MustCompile(`(?i)^([\d._]+)(?:/s)?(?:\s+to\s+([\d._]+)(?:/s)?)?\s+for\s+([^\s,;]+(?: +\pL+)?)$`)
)

// ParseStages reads the likes of "100 for 2s then 3000 for 1s then 100 to 500 for 4s".
func ParseStages(text string) (stages Stages, err error) {
	for i, part := range betweenStages.Split(strings.TrimSpace(text), -1) {
		stage, err := parseStage(part)
		if err != nil {
			return nil, fmt.Errorf("stage %d: %w", i+1, err)
		}
		stages = append(stages, stage)
	}
	return stages, stages.check()
}

func parseStage(text string) (stage Stage, err error) {
	malformed := fmt.Errorf(`%.60q is not like "3000 for 1s" or "100 to 500 for 4s"; join stages with "then", and use no comma`, text)
	parts := stageSyntax.FindStringSubmatch(text)
	if parts == nil {
		return stage, malformed
	}
	if parts[2] == "" {
		parts[2] = parts[1]
	}
	for i, rate := range []*float64{&stage.From, &stage.To} {
		if *rate, err = strconv.ParseFloat(strings.ReplaceAll(parts[i+1], "_", ""), 64); err != nil {
			return stage, malformed
		}
	}
	stage.For, err = ParseDuration(parts[3])
	return stage, err
}

func (s Stages) check() error {
	if len(s) > MaxStages {
		return fmt.Errorf("a rate can have up to %d stages, not %d", MaxStages, len(s))
	}
	for i, stage := range s {
		switch {
		case !(min(stage.From, stage.To) >= 0 && max(stage.From, stage.To) <= MaxRate):
			return fmt.Errorf("stage %d: a rate must be from 0 to %d a second", i+1, MaxRate)
		case stage.For < time.Millisecond || stage.For > MaxDuration:
			return fmt.Errorf("stage %d must last from 1ms to %v, not %v", i+1, MaxDuration, stage.For)
		}
	}
	if len(s) > 0 && !slices.ContainsFunc(s, func(stage Stage) bool { return stage.arrivals() > 0 }) {
		return errors.New("no stage has any arrivals; give one a rate above 0")
	}
	return nil
}

// String is what ParseStages reads.
func (s Stage) String() string {
	text := strconv.FormatFloat(s.From, 'f', -1, 64)
	if s.To != s.From {
		text += " to " + strconv.FormatFloat(s.To, 'f', -1, 64)
	}
	return text + " for " + s.For.String()
}

// String is what ParseStages reads.
func (s Stages) String() string {
	texts := make([]string, len(s))
	for i, stage := range s {
		texts[i] = stage.String()
	}
	return strings.Join(texts, " then ")
}

// Duration is that of all the stages.
func (s Stages) Duration() (total time.Duration) {
	for _, stage := range s {
		total += stage.For
	}
	return total
}

// divided gives each of a number of generators its share of the rates.
func (s Stages) divided(generators int) Stages {
	shares := slices.Clone(s)
	for i := range shares {
		shares[i].From /= float64(generators)
		shares[i].To /= float64(generators)
	}
	return shares
}

// arrivals is how many are due in the stage.
func (s Stage) arrivals() float64 { return (s.From + s.To) / 2 * s.For.Seconds() }

// timeOf is how far into the stage n arrivals have been due. n is under s.arrivals().
func (s Stage) timeOf(n float64) time.Duration {
	if n <= 0 {
		return 0
	}
	// The root of n = From·t + slope·t²/2, in the form that holds for a slope of 0.
	slope := (s.To - s.From) / s.For.Seconds()
	seconds := 2 * n / (s.From + math.Sqrt(max(0, s.From*s.From+2*slope*n)))
	return min(time.Duration(seconds*float64(time.Second)), s.For-1)
}
