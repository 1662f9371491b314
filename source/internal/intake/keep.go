package intake

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"millrace/event"
	"millrace/internal/avrobin"
	"millrace/internal/avroevent"
)

// A kept bundle is stored under this prefix and its number. For each event it
// has the reason and detail of its rejection, mostly empty, then its Avro datum.
const keptPrefix = "kept/"

// Close stores what no checkpoint has covered and no sender will send again.
func (q *Queue) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	var changes []event.Change
	number, events := 0, 0
	for _, p := range q.bundles {
		if p.key != "" {
			number, _ = strconv.Atoi(strings.TrimPrefix(p.key, keptPrefix))
		} else if !q.Answers && len(p.batch.Events) > 0 {
			number, events = number+1, events+len(p.batch.Events)
			changes = append(changes, event.Change{Key: fmt.Sprintf("%s%012d", keptPrefix, number), Value: encode(&p.batch)})
		}
	}
	if q.bundles = nil; events == 0 {
		return nil
	}
	if err := q.Env.State.Commit(changes...); err != nil {
		return fmt.Errorf("%d events that were received could be neither delivered nor kept: %w", events, err)
	}
	q.Env.Log.Warn("received events are not delivered yet; they are kept for this source's next start", "events", events)
	return nil
}

func encode(b *event.Batch) (out []byte) {
	add := func(r event.Reject) {
		out = avroevent.Append(avrobin.AppendBytes(avrobin.AppendBytes(out, r.Reason), r.Detail), b, &r.Event)
	}
	b.Compact()
	for _, e := range b.Events {
		add(event.Reject{Event: e})
	}
	for _, r := range b.Rejects {
		add(r)
	}
	return out
}

func decode(b *event.Batch, data []byte) (err error) {
	for len(data) > 0 {
		r := avrobin.Reader{Rest: data}
		reason, detail := r.Bytes(), r.Bytes()
		if data, err = avroevent.Decode(b, r.Rest); err != nil {
			return err
		}
		if len(reason) > 0 {
			b.Reject(&b.Events[len(b.Events)-1], string(reason), string(detail))
		}
	}
	return nil
}

func (q *Queue) restore() error {
	state := q.Env.State.Load()
	for _, key := range slices.Sorted(maps.Keys(state)) {
		p := &bundle{key: key, sealed: true}
		if err := decode(&p.batch, state[key]); err != nil {
			return fmt.Errorf("ledger entry %q: %w", key, err)
		}
		q.bundles = append(q.bundles, p)
		q.measureLocked(p)
	}
	return nil
}
