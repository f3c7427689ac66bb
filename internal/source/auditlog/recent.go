package auditlog

// recent holds the latest objects that a field had, with what they were read
// as. A few clients send most requests, and comparing text is faster than reading it.
type recent[T any] struct {
	texts  [4]string
	values [4]T
	next   int
}

// find passes over the object at the cursor, if it is known. Otherwise it gives nil.
func (r *recent[T]) find(c *cursor) *T {
	c.peek()
	for i := range r.texts {
		if text := r.texts[i]; text != "" && c.pass(text) {
			return &r.values[i]
		}
	}
	return nil
}

// keep takes what was read from start to the cursor. Its result is valid until the next call.
func (r *recent[T]) keep(c *cursor, start int, value T) *T {
	r.next = (r.next + 1) % len(r.texts)
	r.texts[r.next], r.values[r.next] = "", value
	if !c.broken && c.text[start] == '{' {
		r.texts[r.next] = c.text[start:c.at]
	}
	return &r.values[r.next]
}
