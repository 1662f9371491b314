package consume

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/event"
	"millrace/internal/avroevent"
	"millrace/internal/kafka"
	"millrace/source"
)

const batchSize = 512 << 10

func (s *session) read(b *event.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.current
	switch {
	case s.broken != nil:
		return s.broken
	case a == nil || a.flushed:
		return source.ErrIdle
	case a.revoked:
		a.flushed, b.Urgent = true, true
	case a.starts != nil:
		// Committed before any file, so that the group has every partition on record.
		b.Position, b.Urgent, a.starts = a.starts, true, nil
	default:
		if err := s.fill(a, b); err != nil {
			return err
		}
	}
	reached := map[*progress]int64{}
	for _, at := range a.parts {
		if at.next != at.durable && s.parcels == nil {
			reached[at] = at.next
		}
	}
	a.unsettled++
	b.OnDurable = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for at, next := range reached {
			at.durable = next
		}
		if a.unsettled--; a.unsettled == 0 && a.revoked {
			a.settle()
		}
	}
	return nil
}

// fill reads on in one partition.
func (s *session) fill(a *assignment, b *event.Batch) error {
	if s.env.Once && a.finished() {
		return io.EOF
	}
	for len(a.pending) == 0 {
		select {
		case fetches := <-a.fetches:
			if err := s.accept(a, fetches); err != nil {
				return err
			}
		default:
			return source.ErrIdle
		}
	}
	fetched := &a.pending[0]
	p := kafka.Partition{Topic: fetched.Topic, Number: fetched.Partition}
	at := a.parts[p]
	s.skipTo(p, at, min(fetched.LogStartOffset, fetched.Records[0].Offset))
	s.label(b, p)
	taken := 0
	for _, r := range fetched.Records {
		if len(b.Data) >= batchSize {
			break
		}
		if taken++; !r.Attrs.IsControl() {
			s.add(b, r)
		}
	}
	last := fetched.Records[taken-1]
	at.next, at.end, at.lastTime, at.recordSize = last.Offset+1, fetched.HighWatermark, last.Timestamp, int64(len(b.Data)/taken)
	if fetched.Records = fetched.Records[taken:]; len(fetched.Records) == 0 {
		a.pending[0], a.pending = kgo.FetchTopicPartition{}, a.pending[1:]
	}
	b.Position = []event.Change{s.positionOf(a, p)}
	return nil
}

func (s *session) accept(a *assignment, fetches kgo.Fetches) (err error) {
	fetches.EachPartition(func(f kgo.FetchTopicPartition) {
		p := kafka.Partition{Topic: f.Topic, Number: f.Partition}
		if loss, ok := errors.AsType[*kgo.ErrDataLoss](f.Err); ok {
			s.gaps.Inc()
			s.env.Log.Warn("the broker lost records that had been read, so reading goes on from an earlier offset", "error", loss)
		} else if f.Err != nil {
			err = fmt.Errorf("read %v: %w", p, kafka.Explain(f.Err))
		}
		if len(f.Records) > 0 && a.parts[p] != nil {
			a.pending = append(a.pending, f)
		}
	})
	return err
}

func (s *session) label(b *event.Batch, p kafka.Partition) {
	if b.Origin = "kafka:" + p.String(); !s.config.Describe {
		return
	}
	b.SetShared("partition", strconv.Itoa(int(p.Number)))
	if s.config.TopicHeader != "" {
		b.SetShared(s.config.TopicHeader, p.Topic)
		b.SetShared(kafka.SourceTopicHeader, p.Topic)
	}
}

// add makes an event of r. The headers that it brings with it win over those that describe it.
func (s *session) add(b *event.Batch, r *kgo.Record) {
	var e *event.Event
	if !s.config.Avro {
		e = b.Append(r.Value, r.Offset)
	} else if rest, err := avroevent.Decode(b, r.Value); err == nil && len(rest) == 0 {
		e = &b.Events[len(b.Events)-1]
		e.Offset = r.Offset
	} else {
		if err == nil {
			b.Events = b.Events[:len(b.Events)-1]
		}
		b.Reject(b.Append(r.Value, r.Offset), "invalid_avro", "not an event in Flume's Avro form; for plain values turn parseAsFlumeEvent or useFlumeEventFormat off")
		return
	}
	if r.Key != nil {
		b.SetHeader(e, "key", r.Key)
	}
	for _, wanted := range s.config.Headers {
		for _, h := range r.Headers {
			if h.Key == wanted.Value {
				b.SetHeader(e, wanted.Name, h.Value)
			}
		}
	}
	if !s.config.Describe {
		return
	}
	if e.Time == event.NoTime {
		e.Time = r.Timestamp.UnixMilli()
	}
	if _, has := b.Header(e, "offset"); !has {
		var digits [20]byte
		b.SetHeader(e, "offset", strconv.AppendInt(digits[:0], r.Offset, 10))
	}
}
