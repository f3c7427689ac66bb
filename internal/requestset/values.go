package requestset

import (
	"slices"
	"strconv"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// values is a finite set of strings, or all strings but a finite set.
type values struct {
	// listed is sorted.
	listed []string
	allBut bool
}

var anyValue = values{allBut: true}

func only(listed ...string) values {
	return values{listed: slices.Compact(slices.Sorted(slices.Values(listed)))}
}

// valuesOf reads a list in a rule, keeping the entries that a request can have.
func valuesOf(list []string, possible func(string) bool) values {
	if model.IsWildcard(list) {
		return anyValue
	}
	v := only(list...)
	v.listed = slices.DeleteFunc(v.listed, func(value string) bool { return !possible(value) })
	return v
}

func (v values) has(value string) bool {
	_, listed := slices.BinarySearch(v.listed, value)
	return listed != v.allBut
}

func (v values) isEmpty() bool { return !v.allBut && len(v.listed) == 0 }

func (v values) isAll() bool { return v.allBut && len(v.listed) == 0 }

func (v values) not() values { return values{v.listed, !v.allBut} }

func (v values) meets(w values) bool {
	if v.allBut {
		return w.allBut || slices.ContainsFunc(w.listed, v.has)
	}
	return slices.ContainsFunc(v.listed, w.has)
}

func (v values) within(w values) bool { return !v.meets(w.not()) }

func (v values) and(w values) values {
	switch {
	case w.isAll():
		return v
	case v.isAll():
		return w
	case v.allBut && w.allBut:
		return values{merged(v.listed, w.listed), true}
	case v.allBut:
		v, w = w, v
	}
	if v.within(w) {
		return v
	}
	var both values
	for _, value := range v.listed {
		if w.has(value) {
			both.listed = append(both.listed, value)
		}
	}
	return both
}

// merged joins two sorted lists. It is quickest when the second is short.
func merged(long, short []string) []string {
	all := make([]string, 0, len(long)+len(short))
	for _, value := range short {
		place, found := slices.BinarySearch(long, value)
		all, long = append(all, long[:place]...), long[place:]
		if !found {
			all = append(all, value)
		}
	}
	return append(all, long...)
}

// members yields some members: the preferred ones first, then the listed
// ones, or for an infinite set one that is made up from the stem.
func (v values) members(stem string, preferred ...string) []string {
	members := slices.DeleteFunc(slices.Clone(preferred), func(value string) bool { return !v.has(value) })
	if !v.allBut {
		return append(members, v.listed...)
	}
	return append(members, unused(stem, func(value string) bool { return !v.has(value) }))
}

// unused is the stem, with a number after it if need be.
func unused(stem string, taken func(string) bool) string {
	value := stem
	for n := 2; taken(value); n++ {
		value = stem + strconv.Itoa(n)
	}
	return value
}
