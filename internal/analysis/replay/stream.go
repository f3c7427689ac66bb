package replay

// Stream hands on each request of a log one time, in bounded memory and in no particular order.
type Stream struct {
	emit         func(*Request)
	deduplicator *deduplicator
	request      Request
	summary      Summary
	whole, kept  span
}

// NewStream starts a stream of this replayer's records.
func (r *Replayer) NewStream(emit func(*Request)) *Stream {
	s := &Stream{emit: emit, summary: Summary{Basis: BasisNone}}
	s.deduplicator = newDeduplicator(s.count)
	return s
}

// Add takes the next records of the log.
func (s *Stream) Add(records []Record) {
	for i := range records {
		s.deduplicator.add(&records[i])
	}
}

// Close hands on the requests that were held back.
func (s *Stream) Close() *Summary {
	s.deduplicator.flush()
	summary := s.summary
	summary.RepeatedEvents, summary.CountedTwice = s.deduplicator.repeats, s.deduplicator.forgotten
	summary.Period, summary.LogPeriod = s.kept.period(), s.whole.period()
	s.deduplicator = nil // Its tables are half of the heap, and a report can use the room.
	return &summary
}

func (s *Stream) count(o *Record) {
	if s.whole.cover(o.received); o.disposition == filteredOut {
		s.summary.FilteredOut++
		return
	}
	if s.kept.cover(o.received); o.other429 {
		s.summary.Other429s++
	}
	switch o.disposition {
	case bypassed:
		s.summary.Bypassed++
		return
	case refused:
		s.summary.Refused++
		return
	}
	s.summary.Requests++
	if o.groupless {
		s.summary.WithoutGroups++
	}
	s.request = Request{
		User: o.user, Kind: o.kind, Namespace: o.namespace, Schema: o.after, Before: o.before,
		Arrived: o.received, Latency: o.latency, Wait: o.wait.Value, LoggedWait: o.wait, Seats: 1, Basis: BasisNone,
	}
	switch {
	case o.stage == 0:
		s.summary.Unanswered++
		s.request.Outcome = Unanswered
	case o.throttled:
		s.request.Outcome, s.request.Wait = Rejected, o.latency.Value
	case o.other429:
		s.request.Outcome = Other429
	}
	s.emit(&s.request)
}
