package tables

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
)

// FaultsInform says how to read the second part of a card.
const FaultsInform = "A fault fails a lock only if the lock itself is to blame for a violation. Held means that a second client was refused at every timing that was played."

// markTones leaves out MarkViolated, since that fails no lock.
var markTones = map[result.Mark]Tone{
	result.MarkPass: Good, result.MarkHeld: Good, result.MarkFenced: Good, result.MarkFail: Bad,
	result.MarkAllowed: Doubtful, result.MarkUnchecked: Doubtful, result.MarkUnknown: Doubtful, result.MarkNotApplicable: Quiet,
}

// Mark is the cell for a line of a card.
func Mark(line summary.Line) Cell {
	return Cell{Text: string(line.Mark), Hint: line.Observed, Tone: markTones[line.Mark]}
}

// Cards is the table with a column for each lock that was verified, if any was.
func Cards(cards []summary.Card) []Table {
	if len(cards) == 0 {
		return nil
	}
	t := Table{Title: "report card", Columns: []Column{{Name: "check"}}}
	for _, line := range cards[0].Contract {
		t.Rows = append(t.Rows, []Cell{{Text: line.Row, Hint: string(line.Property)}})
	}
	for _, line := range cards[0].Faults {
		t.Rows = append(t.Rows, []Cell{{Text: "fault: " + line.Row}})
	}
	var places []string
	locksOn := map[string][]string{}
	for _, card := range cards {
		t.Columns = append(t.Columns, Column{Name: card.Title})
		for i, line := range slices.Concat(card.Contract, card.Faults) {
			t.Rows[i] = append(t.Rows[i], Mark(line))
		}
		place := Place(card)
		if locksOn[place] == nil {
			places = append(places, place)
		}
		locksOn[place] = append(locksOn[place], card.Title)
	}
	for _, place := range places {
		t.Notes = append(t.Notes, strings.Join(locksOn[place], ", ")+": "+place+".")
	}
	t.Notes = append(t.Notes, FaultsInform)
	return []Table{t}
}

// Place gives the topology and fsync mode of a card, and of each row that differs.
func Place(card summary.Card) string {
	usual, others := "", ""
	for _, line := range slices.Concat(card.Contract, card.Faults) {
		if usual == "" {
			usual = line.On
		} else if line.On != "" && line.On != usual {
			others += "; " + line.Row + " on " + line.On
		}
	}
	return "on " + usual + others
}

// Remark is what was seen in a row that neither passed nor gave an outcome. Rows
// of one lock that saw the same are joined.
type Remark struct {
	Lock string
	summary.Line
}

// Remarks explains the table of Cards.
func Remarks(cards []summary.Card) (remarks []Remark) {
	explained := []result.Mark{result.MarkFail, result.MarkAllowed, result.MarkUnchecked, result.MarkUnknown, result.MarkNotApplicable}
	for _, card := range cards {
		first := len(remarks)
		for _, line := range slices.Concat(card.Contract, card.Faults) {
			if !slices.Contains(explained, line.Mark) {
				continue
			}
			line.Row, line.Property = line.Name(), ""
			same := slices.IndexFunc(remarks[first:], func(r Remark) bool { return r.Mark == line.Mark && r.Observed == line.Observed })
			if same >= 0 {
				remarks[first+same].Row += ", " + line.Row
			} else {
				remarks = append(remarks, Remark{card.Title, line})
			}
		}
	}
	return remarks
}
