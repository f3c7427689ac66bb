package traffic

import (
	"cmp"
	"slices"
)

// Order is a way to sort a list, with the highest first.
type Order string

// The orders.
const (
	Costliest     Order = "seat-seconds"
	MostRequests  Order = "requests"
	MostThrottled Order = "throttled"
)

// Orders are all of them.
var Orders = []Order{Costliest, MostRequests, MostThrottled}

// rank is what a list's items are sorted by.
type rank struct {
	Share
	seatSeconds float64
}

type ranked interface{ rank() rank }

func (o Order) compare(a, b rank) int {
	first := 0
	switch o {
	case Costliest:
		first = cmp.Compare(b.seatSeconds, a.seatSeconds)
	case MostThrottled:
		first = cmp.Compare(b.Throttled, a.Throttled)
	case MostRequests:
	}
	return cmp.Or(first, heavierFirst(a.Counts, b.Counts), cmp.Compare(a.Name, b.Name))
}

// sorted sorts in place, and never returns nil.
func sorted[T ranked](items []T, order Order) []T {
	if items == nil {
		return []T{}
	}
	slices.SortFunc(items, func(a, b T) int { return order.compare(a.rank(), b.rank()) })
	return items
}

// Sort orders the levels, FlowSchemas, users, groups and kinds of request.
func (r *Report) Sort(order Order) {
	sorted(r.Levels, order)
	sorted(r.Schemas, order)
	sorted(r.Users, order)
	sorted(r.Groups, order)
	sorted(r.Kinds, order)
}
