package tui

import (
	"math"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// eighths are the blocks from none to a whole cell.
var eighths = []rune(" ▁▂▃▄▅▆▇█")

// scaled is a value's part of so many steps. Only none is 0, and only all is every step.
func scaled(value, whole float64, steps int) int {
	switch {
	case value <= 0:
		return 0
	case value >= whole:
		return steps
	}
	return max(min(int(math.Round(value/whole*float64(steps))), steps-1), 1)
}

// pressure is the tone of a part of a limit.
func pressure(used, limit int) tone {
	switch {
	case used >= limit:
		return critical
	case used*5 >= limit*4:
		return warning
	}
	return good
}

func bar(used, limit, width int) line {
	filled := scaled(float64(used), float64(limit), width)
	return line{{strings.Repeat("█", filled), pressure(used, limit)}, {strings.Repeat("░", width-filled), faint}}
}

// add appends a character, joining it to the last span if the tone is the same.
func (l line) add(char rune, t tone) line {
	if last := len(l) - 1; last >= 0 && l[last].tone == t {
		l[last].text += string(char)
		return l
	}
	return append(l, span{string(char), t})
}

// block is a value's height in one cell: the lowest block is zero, and a blank unknown.
func (l line) block(value model.Maybe[float64], whole float64, t tone) line {
	switch {
	case !value.Known:
		return l.add(' ', faint)
	case value.Value <= 0:
		t = faint
	}
	return l.add(eighths[1+scaled(value.Value, whole, len(eighths)-2)], t)
}

func peak(values []model.Maybe[float64]) (highest float64) {
	for _, value := range values {
		highest = max(highest, value.Value)
	}
	return highest
}

// sparkline is scaled to its peak, or to the floor if that is higher, so that a ripple is no wave.
func sparkline(values []model.Maybe[float64], floor float64, t tone) (l line) {
	whole := max(peak(values), floor)
	for _, value := range values {
		l = l.block(value, whole, t)
	}
	return l
}

// queueStrip shows each queue against the limit. Where they outnumber the cells, a cell shows the longest of its queues.
func queueStrip(lengths []int, limit, width int) (l line) {
	cells := min(len(lengths), width)
	for i := range cells {
		longest := 0
		for _, length := range lengths[i*len(lengths)/cells : (i+1)*len(lengths)/cells] {
			longest = max(longest, length)
		}
		t := warning
		if longest >= limit {
			t = critical
		}
		l = l.block(model.Some(float64(longest)), float64(limit), t)
	}
	return l
}
