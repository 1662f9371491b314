package wasm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"millrace/event"
	"millrace/event/jsonedit"
	"millrace/interceptor/wasm/internal/abi"
)

// A larger batch crosses in pieces, so that it cannot exhaust the plug-in's memory.
const callSize = 1 << 20

// worker feeds one instance, and replaces it when it fails.
type worker struct {
	*plugin
	instance *instance // nil until it is needed

	input   []byte
	changes []change
	edits   []jsonedit.Edit
	editor  jsonedit.Editor
	paths   map[string]jsonedit.Path
}

// change is one entry of a reply.
type change struct {
	event       int
	op          abi.Op
	name, value []byte
}

// handle passes events through the plug-in. An event is rejected only if it fails alone in a new
// instance, so a slow batch or a leak costs nothing.
func (w *worker) handle(ctx context.Context, b *event.Batch, events []event.Event) (err error) {
	for len(events) > 0 {
		isNew := w.instance == nil
		if isNew {
			if w.instance, err = w.module.instantiate(ctx); err != nil {
				return cmp.Or(ctx.Err(), err)
			}
		}
		sent := w.encode(b, events)
		failure := w.call(ctx, b, events[:sent])
		if failure == nil {
			events = events[sent:]
			continue
		}
		progress, _ := w.instance.Memory().ReadUint32Le(w.instance.input)
		suspect := int(min(progress, uint32(sent-1)))
		_ = w.instance.Close(ctx) // it has nothing to flush
		w.instance = nil
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case sent == 1 && isNew && errors.Is(failure, errTimeout):
			b.Reject(&events[0], "wasm_timeout", failure.Error())
		case sent == 1 && isNew:
			b.Reject(&events[0], "wasm_trap", failure.Error())
		default:
			if err := errors.Join(w.handle(ctx, b, events[suspect:suspect+1]), w.handle(ctx, b, events[:suspect])); err != nil {
				return err
			}
		}
		events = events[suspect+1:]
	}
	return nil
}

// encode makes the input of a call, and returns how many of the events it holds.
func (w *worker) encode(b *event.Batch, events []event.Event) (count int) {
	out := abi.AppendUint(w.input[:0], 0) // where the plug-in notes its progress
	for ; count < len(events) && len(out) < callSize; count++ {
		e := &events[count]
		out = abi.AppendUint(abi.AppendBytes(out, b.Body(e)), 0)
		start := len(out)
		for name, value := range b.Headers(e) {
			out = abi.AppendBytes(abi.AppendBytes(out, name), value)
		}
		if e.Time != event.NoTime {
			var digits [20]byte
			out = abi.AppendBytes(abi.AppendBytes(out, event.TimeHeader), strconv.AppendInt(digits[:0], e.Time, 10))
		}
		binary.LittleEndian.PutUint32(out[start-4:], uint32(len(out)-start))
		for _, path := range w.instance.fields {
			value := b.Field(e, path)
			if out = abi.AppendBytes(out, value); event.IsNull(value) {
				value = nil
			}
			out = abi.AppendBytes(out, event.Text(value))
		}
	}
	w.input = out
	return count
}

// call changes no event unless the whole reply is sound.
func (w *worker) call(ctx context.Context, b *event.Batch, events []event.Event) error {
	in := w.instance
	var reply []byte
	err := in.within(ctx, in.timeout, func() (err error) {
		reply, err = in.exchange(ctx, in.batch, w.input)
		return err
	})
	if len(in.printed) > 0 {
		w.log.Info("the plug-in printed", "text", string(in.printed))
		in.printed = in.printed[:0]
	}
	if err == nil {
		w.changes, err = decodeReply(w.changes[:0], reply, len(events))
	}
	if err != nil {
		return err
	}
	for rest := w.changes; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].event == rest[0].event {
			n++
		}
		w.apply(b, &events[rest[0].event], rest[:n])
		rest = rest[n:]
	}
	return nil
}

func decodeReply(changes []change, reply []byte, events int) ([]change, error) {
	for r, last := (abi.Reader{Rest: reply}), uint32(0); len(r.Rest) > 0; {
		index, op, name, value := r.Uint(), abi.Op(r.Uint()), r.Bytes(), r.Bytes()
		if r.Short || index < last || index >= uint32(events) || op < abi.Drop || op > abi.DeleteField {
			return nil, errBadReply
		}
		changes, last = append(changes, change{int(index), op, name, value}), index
	}
	return changes, nil
}

// apply makes all of one event's changes, or rejects it as it was.
func (w *worker) apply(b *event.Batch, e *event.Event, changes []change) {
	draft, dropped := *e, false
	w.edits = w.edits[:0]
	for _, c := range changes {
		switch c.op {
		case abi.Drop:
			dropped = true
		case abi.Reject:
			b.Reject(e, "wasm_error", fmt.Sprintf("%.300s", c.value))
			return
		case abi.SetBody:
			b.SetBody(&draft, c.value)
		case abi.SetHeader:
			b.SetHeader(&draft, string(c.name), c.value)
		case abi.DeleteHeader:
			b.DeleteHeader(&draft, string(c.name))
		default:
			edit, err := w.editFor(c)
			if err != nil {
				jsonedit.Reject(b, e, fmt.Errorf("field %.100q: %w", c.name, err))
				return
			}
			w.edits = append(w.edits, edit)
		}
	}
	if dropped {
		b.Drop(e)
	} else if err := w.editor.Apply(b, &draft, w.edits...); err != nil {
		jsonedit.Reject(b, e, err)
	} else {
		*e = draft
	}
}

func (w *worker) editFor(c change) (edit jsonedit.Edit, err error) {
	var known bool
	if edit.Path, known = w.paths[string(c.name)]; !known {
		if edit.Path, err = jsonedit.ParsePath(string(c.name)); err != nil {
			return edit, err
		}
		if w.paths == nil || len(w.paths) > 1000 {
			w.paths = map[string]jsonedit.Path{}
		}
		w.paths[string(c.name)] = edit.Path
	}
	switch c.op {
	case abi.SetText:
		edit.Value = jsonedit.AppendString(nil, c.value)
	case abi.SetJSON:
		var oneLine bytes.Buffer
		err = json.Compact(&oneLine, c.value)
		edit.Value = oneLine.Bytes()
	}
	return edit, err
}
