package requestset

import (
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Rung is what a schema's rules cover for one identity.
type Rung struct {
	Schema  *model.Schema
	Matched Set
}

// Ladder is one identity's schemas.
type Ladder struct {
	// Rungs are in matching order, dangling schemas included.
	Rungs []Rung
	index boxIndex
}

func newLadder(rungs []Rung) *Ladder {
	l := &Ladder{Rungs: rungs}
	for i, rung := range rungs {
		if !rung.Schema.Dangling() {
			l.index.add(i, rung.Matched)
		}
	}
	return l
}

// Meeting lists the places of the rungs that may take some of the requests:
// those that match any, up to the first that matches all.
func (l *Ladder) Meeting(requests Set) []int {
	places, _ := l.meetingBefore(len(l.Rungs), requests)
	return places
}

func (l *Ladder) meetingBefore(end int, requests Set) (places []int, lastMatchesAll bool) {
	for _, i := range l.index.near(requests) {
		if i >= end {
			break
		}
		if matched := l.Rungs[i].Matched; requests.Overlaps(matched) {
			places = append(places, i)
			if requests.within(matched) {
				return places, true
			}
		}
	}
	return places, false
}

// Rivals are the rungs before a place that may take some of the requests.
// Blocked is true if the last of them matches all.
func (l *Ladder) Rivals(place int, requests Set) (rivals []Rung, blocked bool) {
	places, blocked := l.meetingBefore(place, requests)
	rivals = slices.Grow(rivals, len(places))
	for _, i := range places {
		rivals = append(rivals, l.Rungs[i])
	}
	return rivals, blocked
}

// Reaching is the requests that get as far as the rung at a place, and the
// earlier schemas that take the others. The requests must be decided.
func (l *Ladder) Reaching(place int, requests Set) (rest Set, takers []*model.Schema) {
	rivals, blocked := l.Rivals(place, requests)
	if rest, takers = requests.Without(rivals); blocked {
		return Set{}, takers // Settles even what had become undecided.
	}
	return rest, takers
}

// Without is what is left after each rung in turn takes what it matches, and the schemas that take any.
func (s Set) Without(rungs []Rung) (rest Set, takers []*model.Schema) {
	s.boxes = slices.Clone(s.boxes)
	for _, rung := range rungs {
		if s.remove(rung.Matched) {
			takers = append(takers, rung.Schema)
		}
	}
	return s, takers
}

// SomeWithout is one piece of what Without leaves of a decided set, and empty only if that is.
// It follows one piece at a time, and is undecided once more than MaxPieces have come to nothing.
func (s Set) SomeWithout(rungs []Rung) Set {
	var taken []*box
	for _, rung := range rungs {
		for i := range rung.Matched.boxes {
			taken = append(taken, &rung.Matched.boxes[i])
		}
	}
	// A piece has been cleared of the boxes before next.
	type piece struct {
		box
		next int
	}
	var pending []piece
	push := func(boxes []box, next int) {
		for _, b := range slices.Backward(boxes) {
			pending = append(pending, piece{b, next})
		}
	}
	push(s.boxes, 0)
	// Most often the rungs are tenants', and one namespace that is nobody's settles it.
	if i := slices.IndexFunc(s.boxes, func(b box) bool { return b.isResource() && b.namespaces.allBut }); i >= 0 {
		elsewhere := s.boxes[i]
		elsewhere.namespaces = only(elsewhere.namespaces.members("example")...)
		push(elsewhere.appendIfInhabited(nil), 0)
	}
	for lost := 0; len(pending) > 0; {
		if lost > MaxPieces {
			return Set{undecided: true}
		}
		p := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		hit := slices.IndexFunc(taken[p.next:], p.overlaps)
		if hit < 0 {
			return Set{boxes: []box{p.box}}
		}
		rest := p.without(taken[p.next+hit])
		if len(rest) == 0 {
			lost++
		}
		push(rest, p.next+hit+1)
	}
	return Set{}
}
