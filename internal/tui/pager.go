package tui

import (
	tea "github.com/charmbracelet/bubbletea"
)

// scroller is a position in more lines than fit.
type scroller struct{ top, page, length int }

func (s *scroller) press(k tea.KeyMsg) reply {
	s.top, _ = movement(k, s.top, s.page, s.length)
	return reply{}
}

func (s *scroller) window(lines []line, height int) []line {
	s.page, s.length = max(height, 0), len(lines)
	s.top = max(min(s.top, len(lines)-s.page), 0)
	return atMost(lines[s.top:], height)
}

// pager is a page of text that does not change.
type pager struct {
	scroller
	title   string
	content func(width int) []line
}

func (p *pager) show(scene)       {}
func (p *pager) typing() bool     { return false }
func (p *pager) hints() []binding { return []binding{keyScroll} }

func (p *pager) draw(width, height int) []line {
	return append([]line{rule(text(heading, p.title), nil, width)}, p.window(p.content(width), height-1)...)
}
