package rejects

import (
	"fmt"
	"strconv"
	"time"

	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/seglog"
)

// The headers that a rejected event gains, in the store or in a rejects channel.
const (
	reasonHeader    = "reject.reason"
	detailHeader    = "reject.detail"
	componentHeader = "reject.component"
	fileHeader      = "reject.file"
	offsetHeader    = "reject.offset"
	timeHeader      = "reject.time"
)

// Only in the store: whether a replay may take the event, and the one channel that it is still owed to.
const replayableHeader, channelHeader = "reject.replayable", "reject.channel"

// Collect appends the rejects of from to out, as events whose headers say why.
func Collect(out, from *event.Batch) {
	collect(out, from, func(r *event.Reject) *event.Event { return out.Copy(from, &r.Event) })
}

// CollectOriginals is Collect for the store, which keeps events as they were read, so that a replay
// does not edit them twice. What a source refused may be only part of an event, and is not replayable.
// owed returns the channel that a component's rejects are missing from, or "" for all.
func CollectOriginals(out, from *event.Batch, owed func(component string) string) {
	var text []byte
	collect(out, from, func(r *event.Reject) *event.Event {
		e, whole := out.CopyOriginal(from, &r.Event)
		text = strconv.AppendBool(text[:0], whole)
		out.SetHeader(e, replayableHeader, text)
		out.SetHeader(e, channelHeader, []byte(owed(r.Component)))
		return e
	})
}

func collect(out, from *event.Batch, add func(*event.Reject) *event.Event) {
	out.SetShared(fileHeader, from.Origin)
	out.SetShared(timeHeader, time.Now().UTC().Format(time.RFC3339))
	var text []byte
	for i := range from.Rejects {
		r := &from.Rejects[i]
		e := add(r)
		for _, h := range [...][2]string{{reasonHeader, r.Reason}, {detailHeader, r.Detail}, {componentHeader, r.Component}} {
			text = append(text[:0], h[1]...)
			out.SetHeader(e, h[0], text)
		}
		text = strconv.AppendInt(text[:0], r.Event.Offset, 10)
		out.SetHeader(e, offsetHeader, text)
	}
}

// Record is a stored reject.
type Record struct {
	Time, Reason, Detail, Component, File string

	Offset  int64
	Headers map[string]string
	Body    []byte // valid only until the next record

	Replayable bool
	Channel    string // the only one that a replay sends it to, if the others have it
}

// Each calls use for the committed rejects of the store with the given folder and
// state, oldest first. It goes on past damage, and reports it at the end.
func Each(disk fsys.FS, dir string, state map[string][]byte, use func(Record) error) error {
	l, err := Load(state)
	if err != nil {
		return err
	}
	reader := seglog.Reader{Disk: disk, Home: dir}
	var b event.Batch
	unread := l.Held()
	for _, segment := range l.Segments {
		for at := later(segment.From, l.progress.Place); at.Bytes < segment.To.Bytes; b.Reset() {
			if at, err = reader.Read(segment, at, &b); err != nil {
				return err
			}
			for i := range b.Events {
				if err := use(recordOf(&b, &b.Events[i])); err != nil {
					return err
				}
				unread--
			}
		}
	}
	if unread > 0 {
		return fmt.Errorf("%d rejects in %s are damaged, or were replayed or expired just now", unread, dir)
	}
	return nil
}

func recordOf(b *event.Batch, e *event.Event) Record {
	r := Record{Body: b.Body(e), Headers: b.HeaderMap(e)}
	take := func(name string) string {
		defer delete(r.Headers, name)
		return r.Headers[name]
	}
	r.Time, r.Reason, r.Detail = take(timeHeader), take(reasonHeader), take(detailHeader)
	r.Component, r.File = take(componentHeader), take(fileHeader)
	r.Replayable, r.Channel = take(replayableHeader) == "true", take(channelHeader)
	r.Offset, _ = strconv.ParseInt(take(offsetHeader), 10, 64)
	return r
}
