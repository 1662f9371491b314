package agent

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"millrace/event"
)

// RejectsStage is the name under which rejected events can be tapped.
const RejectsStage = "rejects"

// Sample is a copy of one event as it left a source or interceptor, or entered a channel or sink.
type Sample struct {
	Stage   string            `json:"stage"`
	File    string            `json:"file,omitempty"`
	Offset  int64             `json:"offset"`
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body"`
}

// tap takes samples for one watcher. It never makes a flow wait.
type tap struct {
	stage   string
	limit   *rate.Limiter
	samples chan Sample
}

// offer costs one atomic load when nobody is watching.
func (p *part) offer(b *event.Batch)         { offer(&p.tap, b) }
func (a *Agent) offerRejects(b *event.Batch) { offer(&a.rejectTaps, b) }

func offer(taps *atomic.Pointer[[]*tap], b *event.Batch) {
	watching := taps.Load()
	if watching == nil {
		return
	}
	for _, t := range *watching {
		for i := 0; i < len(b.Events) && len(t.samples) < cap(t.samples) && t.limit.Allow(); i++ {
			select {
			case t.samples <- sampleOf(t.stage, b, &b.Events[i]):
			default:
			}
		}
	}
}

func sampleOf(stage string, b *event.Batch, e *event.Event) Sample {
	return Sample{Stage: stage, File: b.Origin, Offset: e.Offset, Headers: b.HeaderMap(e), Body: slices.Clone(b.Body(e))}
}

var changingTaps sync.Mutex

// tapPoint returns where the taps of a stage are kept. A reload may change the answer.
func (a *Agent) tapPoint(stage string) (*atomic.Pointer[[]*tap], error) {
	if stage == RejectsStage {
		return &a.rejectTaps, nil
	}
	var stages []string
	for _, p := range withChain(a.current.Load().parts) {
		if p.name == stage || p.kind+":"+p.name == stage {
			return &p.tap, nil
		}
		stages = append(stages, p.name)
	}
	return nil, fmt.Errorf("there is no stage %s; the stages are %s and %s", strconv.Quote(stage), strings.Join(stages, ", "), RejectsStage)
}

func newTap(stage string, perSecond int) *tap {
	return &tap{stage, rate.NewLimiter(rate.Every(time.Second/time.Duration(perSecond)), perSecond), make(chan Sample, min(perSecond, 100))}
}

// attach adds t to a tap point, or removes it.
func (t *tap) attach(point *atomic.Pointer[[]*tap], on bool) {
	changingTaps.Lock()
	defer changingTaps.Unlock()
	var taps []*tap
	if now := point.Load(); now != nil {
		taps = without(*now, []*tap{t})
	}
	if on {
		taps = append(taps, t)
	}
	if len(taps) == 0 {
		point.Store(nil)
	} else {
		point.Store(&taps)
	}
}
