package file

import (
	"millrace/event"
	"millrace/internal/seglog"
)

// mark is a watermark of the channel's sources, which holds for its sinks once they have read to a place.
// Marks are not stored: after a restart the sources soon give new ones.
type mark struct {
	at seglog.Place
	event.Watermark
}

// Under a long backlog only every other mark is kept, which delays watermarks and never hastens them.
const maxMarks = 1000

// WantsWatermarks implements sink.Watermarked.
func (w *writer) WantsWatermarks() bool { return true }

// Advance implements sink.Watermarked.
func (w *writer) Advance(m event.Watermark) { w.mark = m }

func (p *progress) passOn(m mark) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.marks); n > 0 && p.marks[n-1].at == m.at {
		p.marks = p.marks[:n-1]
	} else if n >= maxMarks {
		for i := range n / 2 {
			p.marks[i] = p.marks[2*i]
		}
		p.marks = p.marks[:n/2]
	}
	p.marks = append(p.marks, m)
}

// Watermark implements source.Watermarker.
func (r *reader) Watermark() event.Watermark {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.marks) > 0 && r.marks[0].at.Bytes <= r.at.Bytes {
		r.mark, r.marks = r.marks[0].Watermark, r.marks[1:]
	}
	return event.Watermark{Time: r.mark.Time, HeldBy: r.mark.HeldBy}
}
