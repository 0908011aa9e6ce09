package reports

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"
	"github.com/charmbracelet/x/ansi"

	"github.com/lockbench/lockbench/reports/internal/tables"
)

const (
	// narrowestLabel is how far a table's first column gives way to the others.
	narrowestLabel = 19
	// widestWords is where any other column wraps.
	widestWords = 22
)

// textTable writes a table within the terminal's width. One that cannot be made
// to fit goes on below, under its first column again.
func textTable(t tables.Table) string {
	t = t.Compact()
	text := hanging("", t.Title, bold)
	for next := 1; next < len(t.Columns); {
		columns := []int{0, next}
		next++
		for next < len(t.Columns) && fit(t, append(columns, next)).width() <= lineWidth {
			columns = append(columns, next)
			next++
		}
		for line := range strings.SplitSeq(fit(t, columns).render(t), "\n") {
			text += strings.TrimRight(line, " ") + "\n"
		}
	}
	for _, note := range t.Notes {
		text += hanging("", note, tones[tables.Quiet])
	}
	return text
}

// layout is some of a table's columns, their widths and the gap between them.
type layout struct {
	columns, widths []int
	gap             int
}

func (l layout) width() int {
	total := l.gap * (len(l.widths) - 1)
	for _, width := range l.widths {
		total += width
	}
	return total
}

// fit narrows the gaps first, then wraps the labels, and then the other words.
// Figures never wrap.
func fit(t tables.Table, columns []int) layout {
	l := layout{columns: slices.Clone(columns), gap: 2}
	var least []int // the longest word
	for _, column := range columns {
		// The library keeps a head to one line, so it counts as one word.
		texts := []string{strings.ReplaceAll(t.Columns[column].Name, " ", "_")}
		for _, row := range t.Rows {
			texts = append(texts, row[column].String())
		}
		all := strings.Join(texts, "\n")
		if column == 0 {
			l.widths = append(l.widths, lipgloss.Width(all))
		} else {
			l.widths = append(l.widths, min(lipgloss.Width(all), widestWords))
		}
		least = append(least, lipgloss.Width(strings.ReplaceAll(all, " ", "\n")))
	}
	narrow := func(i, floor int) {
		l.widths[i] = min(l.widths[i], max(floor, l.widths[i]+lineWidth-l.width()))
	}
	narrow(0, 2*narrowestLabel)
	if l.width() > lineWidth {
		l.gap = 1
	}
	narrow(0, narrowestLabel)
	for i := 1; i < len(columns); i++ {
		if !t.Columns[columns[i]].Numeric {
			narrow(i, least[i])
		}
	}
	return l
}

func (l layout) render(t tables.Table) string {
	grid := table.New().Border(lipgloss.NormalBorder()).BorderStyle(tones[tables.Quiet]).
		BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderColumn(false).
		StyleFunc(func(row, i int) lipgloss.Style {
			var style lipgloss.Style
			if row != table.HeaderRow {
				style = tones[t.Rows[row][l.columns[i]].Tone]
			}
			if t.Columns[l.columns[i]].Numeric {
				style = style.Align(lipgloss.Right)
			}
			if i > 0 {
				style = style.PaddingLeft(l.gap)
			}
			return style
		})
	var heads []string
	for i, column := range l.columns {
		heads = append(heads, ansi.Truncate(t.Columns[column].Name, l.widths[i], "…"))
	}
	grid.Headers(heads...)
	for _, row := range t.Rows {
		var cells []string
		for i, column := range l.columns {
			cells = append(cells, wrap(row[column].String(), l.widths[i]))
		}
		grid.Row(cells...)
	}
	return grid.Render()
}
