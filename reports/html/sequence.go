package html

import (
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// The measures of a sequence diagram, in pixels. Its font has a fixed pitch, so the
// width of a text is known without the browser.
const (
	diagramWidth = 1040
	timesWidth   = 104 // of the margin that has the times
	headHeight   = 52
	rowHeight    = 25
	barWidth     = 16
	letterWidth  = 7.3
	// mostEntries bounds a diagram. A longer one keeps its two ends.
	mostEntries = 160
)

// diagram is a sequence diagram as it is drawn: time runs down, a row for each entry.
type diagram struct {
	entries []summary.Entry
	// instances and nodes have the place of each lifeline.
	instances map[string]float64
	nodes     map[int]float64
	// What is in front hides what is behind it.
	behind, front strings.Builder
}

// sequenceDiagram draws a schedule's events as a standalone SVG.
func sequenceDiagram(events []result.Event) []byte {
	d := &diagram{entries: shortened(summary.Sequence(events)), instances: map[string]float64{}, nodes: map[int]float64{}}
	height := rowY(len(d.entries))
	d.lifelines(height)
	d.bars()
	for i, e := range d.entries {
		d.row(e, rowY(i))
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %g" font-size="12" font-family="ui-monospace, Menlo, Consolas, 'Liberation Mono', monospace">`+
		`<rect width="100%%" height="100%%" fill="#fff"/>%s%s</svg>`, diagramWidth, height, &d.behind, &d.front)
}

func shortened(entries []summary.Entry) []summary.Entry {
	if len(entries) <= mostEntries {
		return entries
	}
	gap := summary.Entry{Event: result.Event{Kind: summary.EntryRepeats, Text: wording.Count(len(entries)-mostEntries, "row") + " left out; results.json has them"}}
	return slices.Concat(entries[:mostEntries/2], []summary.Entry{gap}, entries[len(entries)-mostEntries/2:])
}

// rowY is the height of a row's arrow, above which its text stands.
func rowY(row int) float64 { return float64(headHeight + rowHeight*(row+1)) }

// lifelines places and draws those that take part: the instances, and then the nodes.
func (d *diagram) lifelines(height float64) {
	sample := map[string]summary.Entry{} // of each instance
	var nodes []int
	for _, e := range d.entries {
		nodes = append(nodes, e.Nodes...)
		if instance := summary.InstanceOf(e.Client); instance != "" {
			sample[instance] = e
		}
	}
	instances := slices.Sorted(maps.Keys(sample))
	nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
	draw := func(x, width float64, name, kind string) {
		line(&d.behind, x, headHeight-8, x, height, hex(soft), `stroke-opacity=".35"`)
		rectangle(&d.behind, x-width/2, 4, width, headHeight-12, hex(rule), "none")
		columns := int(width / letterWidth)
		label(&d.front, x, 21, clip(name, columns), hex(ink), `text-anchor="middle" font-weight="700"`)
		label(&d.front, x, 37, clip(kind, columns), hex(soft), `text-anchor="middle"`)
	}
	for i, instance := range instances {
		d.instances[instance] = timesWidth + 64 + float64(i)*min(150, 300/float64(max(1, len(instances)-1)))
		several := len(sample[instance].Callers) > 1
		draw(d.instances[instance], 120, "client"+wording.When(several, "s")+" "+sample[instance].Sender(), wording.When(several, "on one instance"))
	}
	apart := min(110, 330/float64(max(1, len(nodes)-1)))
	for i, node := range nodes {
		d.nodes[node] = diagramWidth - 60 - float64(len(nodes)-1-i)*apart
		name := fmt.Sprint(wording.When(apart > 60, "node "), node)
		draw(d.nodes[node], min(96, apart-4), name, wording.When(apart > 60, "Redis"))
	}
}

// barX is the middle of a client's bars. One that shares an instance stands beside its lifeline.
func (d *diagram) barX(client string) float64 {
	instance := summary.InstanceOf(client)
	if instance != client {
		return d.instances[instance] - barWidth - 2
	}
	return d.instances[instance]
}

// bars draws each call and each hold, from its entry to the client's next, or to the end.
func (d *diagram) bars() {
	fills := map[result.EventKind]string{
		result.EventAcquire: "#fff", result.EventRelease: "#fff", result.EventGranted: hex(sky),
		result.EventTold: hex(rule), summary.EntryLeaseEnd: hex(rule),
	}
	for i, e := range d.entries {
		fill, begins := fills[e.Kind]
		if !begins {
			continue
		}
		if e.Kind == result.EventGranted && e.LeaseEndMS != 0 && e.LeaseEndMS < e.AtMS {
			fill = fills[summary.EntryLeaseEnd]
		}
		length := 1 + slices.IndexFunc(d.entries[i+1:], func(next summary.Entry) bool {
			own := next.Client == e.Client && !next.OnWire() && next.Kind != result.EventFault
			return own || next.Crashes(e.Client)
		})
		if length == 0 {
			length = len(d.entries) - i
		}
		x, top := d.barX(e.Client), rowY(i)-rowHeight/2+3
		rectangle(&d.behind, x-barWidth/2, top, barWidth, float64(length*rowHeight), fill, hex(blue))
		label(&d.front, x, top+12, clip(e.Client, 2), hex(ink), `text-anchor="middle" font-size="10" font-weight="700"`)
	}
}

func (d *diagram) row(e summary.Entry, y float64) {
	label(&d.front, timesWidth-12, y-3, clip(e.Time(), 12), hex(soft), `text-anchor="end"`)
	switch {
	case e.OnWire():
		d.arrows(e, y)
	case e.Folds():
		line(&d.behind, timesWidth, y-8, diagramWidth, y-8, hex(soft), `stroke-dasharray="1 5"`)
		d.caption(diagramWidth/2-letterWidth*float64(len(e.Text))/2, y-4, e.Text, hex(soft), `font-style="italic"`)
	case e.Kind == result.EventBroke:
		rectangle(&d.front, timesWidth, y-19, diagramWidth-timesWidth-1, rowHeight-2, "#fde9e6", hex(red))
		d.inBand(timesWidth+8, y-3, "Broken: "+e.Text, hex(red))
	case e.Kind == result.EventFault:
		d.fault(e, y)
	default:
		weight := wording.When(e.Kind == result.EventGranted || e.Kind == summary.EntryLeaseEnd, `font-weight="700"`)
		d.caption(d.instances[summary.InstanceOf(e.Client)]+barWidth, y-3, e.Label(), hex(blue), weight)
	}
}

// fault draws a step as a box, from the instance that it struck or up to the node.
func (d *diagram) fault(e summary.Entry, y float64) {
	width := min(letterWidth*float64(ansi.StringWidth(e.Text))+16, diagramWidth-timesWidth-2)
	x := d.instances[summary.InstanceOf(e.Client)] + barWidth/2 + 2
	if e.Node > 0 {
		x = d.nodes[e.Node] + 12 - width
	}
	x = max(timesWidth, min(x, diagramWidth-width-1))
	rectangle(&d.front, x, y-18, width, rowHeight-4, hex(straw), hex(amber))
	d.inBand(x+6, y-3, e.Text, hex(ink))
}

// arrows draws a command or a reply. A fault stops it where it struck: at a bar if it
// is held, and at a cross if it is lost. It goes on from the same place if it arrives late.
func (d *diagram) arrows(e summary.Entry, y float64) {
	if len(e.Nodes) == 0 {
		return
	}
	instance := d.instances[e.Client] + barWidth/2
	colour, dashes := hex(ink), wording.When(e.Kind == result.EventReply, `stroke-dasharray="5 3"`)
	if e.Lost() {
		colour = hex(red)
	} else if e.Fate() != "" {
		colour = hex(amber)
	}
	first, last := d.nodes[e.Nodes[0]], d.nodes[e.Nodes[len(e.Nodes)-1]]
	// The network is drawn just before each node, clear of the text.
	const network = 34
	from, to := instance, last
	switch {
	case e.Kind == result.EventCommand && e.Late:
		from = first - network
	case e.Kind == result.EventCommand && e.Fault != "":
		to = last - network
	case e.Kind == result.EventReply && e.Late:
		from, to = last-network, instance
	case e.Kind == result.EventReply && e.Fault != "":
		from, to = last, first-network
	case e.Kind == result.EventReply:
		from, to = last, instance
	}
	line(&d.front, from, y, to, y, colour, dashes)
	if e.Kind == result.EventReply && e.Fate() == "" || e.Kind == result.EventReply && e.Late {
		path(&d.front, instance, y, "l8 -4v8z", colour)
	}
	for _, node := range e.Nodes {
		x := d.nodes[node]
		switch {
		case e.Lost():
			path(&d.front, x-network, y, "m-5 -5l10 10m0 -10l-10 10", colour)
		case e.Held() || e.Late:
			path(&d.front, x-network, y, "m-2 -6v12m4 0v-12", colour)
		}
		switch {
		case e.Kind == result.EventReply && !e.Late:
			path(&d.front, x, y, "m-2 -2h4v4h-4z", colour)
		case e.Kind == result.EventCommand && (e.Late || e.Fault == ""):
			path(&d.front, x, y, "l-8 -4v8z", colour)
		}
	}
	text := wording.Join(": ", e.Fate(), e.Text)
	if e.Kind == result.EventReply {
		d.caption(max(instance+14, first-network-10-letterWidth*float64(ansi.StringWidth(text))), y-5, text, colour, "")
	} else {
		d.caption(instance+barWidth/2, y-5, text, colour, "")
	}
}

// caption writes over whatever is behind it. The whole of a text that had to be cut is its tooltip.
func (d *diagram) caption(x, y float64, text, colour, style string) {
	shown := clip(text, int((diagramWidth-4-max(x, timesWidth))/letterWidth))
	fmt.Fprintf(&d.front, "<g><title>%s</title>", template.HTMLEscapeString(text))
	rectangle(&d.front, max(x, timesWidth)-2, y-11, letterWidth*float64(ansi.StringWidth(shown))+4, 14, "#fff", "none")
	label(&d.front, max(x, timesWidth), y, shown, colour, style)
	d.front.WriteString("</g>")
}

func (d *diagram) inBand(x, y float64, text, colour string) {
	label(&d.front, x, y, clip(text, int((diagramWidth-4-x)/letterWidth)), colour, `font-weight="700"`)
}
