package event

// Remember notes the events as they are now, before any interceptor, for
// CopyOriginal. It copies no body, since a batch's buffers only grow.
func (b *Batch) Remember() {
	for i := range b.Events {
		b.Events[i].original = link(i + 1)
	}
	b.originals, b.originalShared = append(b.originals[:0], b.Events...), b.shared
}

// CopyOriginal is Copy for e as it was at Remember. If e was not among the
// events then, it is copied as it is, and remembered is false.
func (b *Batch) CopyOriginal(from *Batch, e *Event) (added *Event, remembered bool) {
	if e.original == 0 {
		return b.Copy(from, e), false
	}
	then := Batch{Data: from.Data, headers: from.headers, values: from.values, shared: from.originalShared}
	return b.Copy(&then, &from.originals[e.original-1]), true
}
