package recording

import (
	"cmp"
	"slices"
)

// chains gives the file that goes on from each, where a Dir wrote both with no sample lost between them.
// Such files are read as one. Copies make chains of their own.
func (s Set) chains() map[*File]*File {
	type place struct {
		run      string
		sequence int
	}
	rotated := slices.DeleteFunc(slices.Clone(s), func(f *File) bool { return f.rotation == nil })
	slices.SortStableFunc(rotated, func(a, b *File) int { return cmp.Compare(a.rotation.Sequence, b.rotation.Sequence) })
	next, ends := map[*File]*File{}, map[place][]*File{}
	for _, f := range rotated {
		here, before := place{f.rotation.Run, f.rotation.Sequence}, place{f.rotation.Run, f.rotation.Sequence - 1}
		if waiting := ends[before]; len(waiting) > 0 {
			next[waiting[0]], ends[before] = f, waiting[1:]
		}
		ends[here] = append(ends[here], f)
	}
	return next
}

// heads are the files that go on from no other.
func (s Set) heads(next map[*File]*File) Set {
	follows := map[*File]bool{}
	for _, f := range next {
		follows[f] = true
	}
	return slices.DeleteFunc(slices.Clone(s), func(f *File) bool { return follows[f] })
}
