package recording

import (
	"cmp"
	"path/filepath"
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

// Overlaid names the files of a Dir that go over the time of earlier ones, since the system's clock was set back.
// Only one of them is read for that time. It is known once the set has been read.
func (s Set) Overlaid() (names []string) {
	byDir := map[string]Set{}
	for _, f := range s {
		if parts := rotatedName.FindStringSubmatch(filepath.Base(f.path)); parts != nil && f.rotation != nil {
			byDir[parts[1]] = append(byDir[parts[1]], f)
		}
	}
	for _, files := range byDir {
		for _, f := range files {
			if slices.ContainsFunc(files, func(earlier *File) bool {
				return earlier.rotation.Sequence < f.rotation.Sequence &&
					earlier.End.Sub(f.rotation.Started) > outOfOrder && f.End.After(earlier.rotation.Started)
			}) {
				names = append(names, f.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}
