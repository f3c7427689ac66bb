package serverlog

import (
	"context"
	"iter"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Logs are the files of one apiserver or several. They can be read more than once.
type Logs []*File

// Entries yields the requests in the order in which they ended. An entry is good until the next, and an error is the last.
// A request that two files hold comes twice.
func (logs Logs) Entries(ctx context.Context) iter.Seq2[*observed.ServerLogEntry, error] {
	return func(yield func(*observed.ServerLogEntry, error) bool) {
		waiting := slices.SortedStableFunc(slices.Values(logs), func(a, b *File) int { return a.Start().Compare(b.Start()) })
		var open []*cursor
		defer func() {
			for _, c := range open {
				c.stop()
			}
		}()
		for len(waiting) > 0 || len(open) > 0 {
			var c *cursor
			if len(open) > 0 {
				c = slices.MinFunc(open, func(a, b *cursor) int { return a.line.Ended.Compare(b.line.Ended) })
			}
			if c == nil || len(waiting) > 0 && waiting[0].Start().Before(c.line.Ended) {
				c = newCursor(ctx, waiting[0])
				waiting, open = waiting[1:], append(open, c)
			} else if !yield(&c.line.ServerLogEntry, nil) {
				return
			}
			if c.line, _ = c.next(); c.err != nil {
				yield(nil, c.err)
				return
			}
			if c.line == nil {
				open = slices.DeleteFunc(open, func(other *cursor) bool { return other == c })
			}
		}
	}
}

// cursor is a file's next request.
type cursor struct {
	line *line
	err  error
	next func() (*line, bool)
	stop func()
}

func newCursor(ctx context.Context, f *File) *cursor {
	c := &cursor{}
	c.next, c.stop = iter.Pull(func(yield func(*line) bool) { c.err = f.each(ctx, yield) })
	return c
}
