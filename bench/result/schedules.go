package result

import "slices"

// FindingOf returns the finding that breaks a property, if there is one.
func (s *Schedules) FindingOf(p Property) (Finding, bool) {
	i := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Property == p })
	if i < 0 {
		return Finding{}, false
	}
	return s.Findings[i], true
}

// TestsOf says how often a property was put to the test.
func (s *Schedules) TestsOf(p Property) Tested {
	i := slices.IndexFunc(s.Properties, func(t Tested) bool { return t.Property == p })
	if i < 0 {
		return Tested{Property: p}
	}
	return s.Properties[i]
}

// LongestRecord is the events of the replay, or of the finding, that has the most.
func (s *Schedules) LongestRecord() []Event {
	events := s.Events
	for _, finding := range s.Findings {
		if len(finding.Events) > len(events) {
			events = finding.Events
		}
	}
	return events
}
