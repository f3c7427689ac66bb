package tui

import (
	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
)

const fieldLimit = 4096

// field is a line of text being edited. It draws itself as spans, so that what is typed is cleaned too.
type field struct{ input textinput.Model }

func newField(value string) field {
	input := textinput.New()
	input.CharLimit = fieldLimit
	input.Cursor.SetMode(cursor.CursorStatic)
	input.Focus()
	input.SetValue(value)
	return field{input}
}

func (f *field) value() string { return f.input.Value() }

func (f *field) press(k tea.KeyMsg) { f.input, _ = f.input.Update(k) }

// draw scrolls to keep the cursor in sight. The cursor is a character, for terminals without colour.
func (f *field) draw(editing bool, width int) line {
	if !editing {
		return text(plain, f.value())
	}
	runes, at := []rune(f.value()), f.input.Position()
	before := runes[max(at-max(width, 0), 0):at]
	for len(before) > 0 && textWidth(string(before)) > width-2 {
		before = before[1:]
	}
	return line{{string(before), strong}, {"▏", heading}, {string(runes[at:]), strong}}
}
