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
func (l *Ladder) Meeting(requests Set) []int { return l.meetingBefore(len(l.Rungs), requests) }

func (l *Ladder) meetingBefore(end int, requests Set) (places []int) {
	for _, i := range l.index.near(requests) {
		if i >= end {
			break
		}
		if matched := l.Rungs[i].Matched; requests.Overlaps(matched) {
			places = append(places, i)
			if requests.within(matched) {
				break
			}
		}
	}
	return places
}

// Reaching is the requests that get as far as the rung at a place, and the
// earlier schemas that take the others. The requests must be decided.
func (l *Ladder) Reaching(place int, requests Set) (rest Set, takers []*model.Schema) {
	rest = Set{boxes: slices.Clone(requests.boxes)}
	for _, i := range l.meetingBefore(place, requests) {
		rung := l.Rungs[i]
		if rest.remove(rung.Matched) {
			takers = append(takers, rung.Schema)
		}
		if rest.undecided && requests.within(rung.Matched) {
			return Set{}, takers
		}
	}
	return rest, takers
}
