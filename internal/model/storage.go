package model

import "maps"

// Storage is what a server reports of the numbers that its work estimator uses.
type Storage struct {
	// Objects and Bytes are totals by RESOURCE.GROUP. The server reports -1 for one that it lacks.
	Objects map[string]int64 `json:"objects,omitempty"`
	Bytes   map[string]int64 `json:"bytes,omitempty"`
	// Gates are its feature gates.
	Gates map[string]bool `json:"gates,omitempty"`
}

// Include adds another reading. Each resource keeps the one in which it had the most objects.
func (s *Storage) Include(other Storage) {
	if s.Objects == nil && len(other.Objects)+len(other.Gates) > 0 {
		*s = Storage{Objects: map[string]int64{}, Bytes: map[string]int64{}, Gates: map[string]bool{}}
	}
	for name, count := range other.Objects {
		if most, seen := s.Objects[name]; !seen || count >= most {
			s.Objects[name] = count
			if bytes, sized := other.Bytes[name]; sized {
				s.Bytes[name] = bytes
			}
		}
	}
	maps.Copy(s.Gates, other.Gates)
}

// ObjectStats describe the objects of one resource, in all namespaces together.
type ObjectStats struct {
	Count Maybe[int64]
	// Size is the average, in bytes as stored.
	Size Maybe[int64]
	// Uncounted is set if the server keeps no count, as for an aggregated API.
	Uncounted bool
	// Unsized is set if the server has no size, so that Size is the one it assumes.
	Unsized bool
}

// assumedObjectSize is the most that etcd stores by default.
const assumedObjectSize = 1_500_000

// IsUncached reports whether the watch cache leaves the request's resource out, unless told otherwise.
func (r *Request) IsUncached() bool { return r.APIGroup == "" && r.Resource == "events" }

// Stats are those of a request's resource: as given, or else as the server reports them.
func (e WorkEstimator) Stats(r *Request) ObjectStats {
	name := ResourceType{Group: r.APIGroup, Resource: r.Resource}.FullName()
	count, counted := e.Storage.Objects[name]
	bytes, sized := e.Storage.Bytes[name]

	stats := ObjectStats{Count: e.Count, Size: e.Size}
	if counted && count >= 0 {
		stats.Count = e.Count.Or(Some(count))
	}
	// The events of events.k8s.io are counted under the core group's name.
	stats.Uncounted = !counted && (name == "events.events.k8s.io" || len(e.Storage.Objects) > 0 && !e.Count.Known)
	switch {
	case count > 0 && bytes > 0:
		stats.Size = e.Size.Or(Some(bytes / count))
	case stats.Count == Some[int64](0):
		stats.Size = e.Size.Or(Some[int64](0))
	// Sizes come from the watch cache.
	case count > 0 && sized && !e.Size.Known, r.IsUncached() && e.has(EventsUnsized):
		stats.Size, stats.Unsized = Some[int64](assumedObjectSize), true
	}
	return stats
}
