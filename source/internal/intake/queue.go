package intake

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/source"
)

const (
	budget = 16 << 20
	// What the kernel still holds at a stop has nowhere else to go.
	closingBudget = 8 * budget

	bundleBytes, bundleEvents = 384 << 10, 4096
	// How long a bundle waits for more events.
	linger = 10 * time.Millisecond
	// A sender that gives up and sends again would leave one more copy here each time,
	// so none that awaits an answer is let in while an event has waited this long.
	stalledAfter = 3 * time.Second

	quietTime = 50 * time.Millisecond
	drainTime = 500 * time.Millisecond
)

// The queue's reasons for not taking events.
var (
	ErrBusy     = errors.New("the agent cannot keep up, or its sink is down; send again later")
	ErrStopping = errors.New("the agent is stopping; send again later")
)

// Queue is a source.Source and source.Drainer that any number of goroutines fill.
type Queue struct {
	Origin string
	// Answers is set if senders await an answer. They use Deliver; the others use Put.
	Answers bool
	Env     component.Env

	wake chan struct{} // the reader

	mu       sync.Mutex
	room     chan struct{} // closed to wake the senders
	bundles  []*bundle     // not yet durable, oldest first
	handed   int           // how many of them Read has handed over
	size     int64
	active   time.Time // when a sender last came, or got room
	drainEnd time.Time // zero unless draining

	paused, closing, finished bool
}

type bundle struct {
	batch   event.Batch
	size    int64
	began   time.Time
	sealed  bool
	receipt *receipt
	key     string // its place in the ledger, if it has one
}

type receipt struct {
	done chan struct{}
	err  error
}

var spareBundles = sync.Pool{New: func() any { return new(bundle) }}

// Open queues what the last run had to leave behind.
func (q *Queue) Open(env component.Env) error {
	q.Env, q.wake, q.room = env, make(chan struct{}, 1), make(chan struct{})
	return q.restore()
}

// Run calls receive, and tells the senders when ctx ends.
func (q *Queue) Run(ctx context.Context, receive func()) {
	var telling sync.WaitGroup
	telling.Go(func() {
		<-ctx.Done()
		q.mu.Lock()
		defer q.mu.Unlock()
		q.closing = true
		for _, p := range q.bundles {
			p.answer(ErrStopping)
		}
		q.wakeSendersLocked()
	})
	receive()
	telling.Wait() // Close forgets the bundles, and with them whom to tell
}

// Finish says that no more events will come.
func (q *Queue) Finish() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.finished = true
	q.wakeReader()
}

// Put waits for room, and has fill add events to a batch that other senders share.
func (q *Queue) Put(fill func(*event.Batch)) error {
	_, err := q.put(nil, func(b *event.Batch) error { fill(b); return nil })
	return err
}

// Deliver is Put for a sender that awaits an answer: it returns nil once the events are durable.
// If fill fails, none of its events count. With no room after a patience that is not zero, it gives ErrBusy.
func (q *Queue) Deliver(patience time.Duration, fill func(*event.Batch) error) error {
	var giveUp <-chan time.Time
	if patience > 0 {
		giveUp = time.After(patience)
	}
	r, err := q.put(giveUp, fill)
	if err != nil {
		return err
	}
	<-r.done
	return r.err
}

func (q *Queue) put(giveUp <-chan time.Time, fill func(*event.Batch) error) (*receipt, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.admitsLocked() {
		if q.closing {
			return nil, ErrStopping
		}
		if !q.awaitRoomLocked(giveUp) {
			return nil, ErrBusy
		}
	}
	q.active = time.Now()
	p := q.openBundleLocked()
	b := &p.batch
	before := len(b.Events)
	err := fill(b)
	if err != nil {
		b.Events = b.Events[:before]
	}
	q.measureLocked(p)
	if p.sealed = len(b.Data) >= bundleBytes || len(b.Events) >= bundleEvents || p.size >= budget/4; p.sealed || before == 0 {
		q.wakeReader()
	}
	return p.receipt, err
}

func (q *Queue) admitsLocked() bool {
	if q.closing {
		return !q.Answers && q.size < closingBudget
	}
	stalled := q.Answers && len(q.bundles) > 0 && time.Since(q.bundles[0].began) > stalledAfter
	return q.size < budget && !q.paused && !stalled
}

func (q *Queue) awaitRoomLocked(giveUp <-chan time.Time) bool {
	room := q.room
	q.mu.Unlock()
	defer q.mu.Lock()
	select {
	case <-room:
		return true
	case <-giveUp:
		return false
	}
}

func (q *Queue) openBundleLocked() *bundle {
	if n := len(q.bundles); n > 0 && !q.bundles[n-1].sealed {
		return q.bundles[n-1]
	}
	p := spareBundles.Get().(*bundle)
	if p.began = q.active; q.Answers {
		p.receipt = &receipt{done: make(chan struct{})}
	}
	q.bundles = append(q.bundles, p)
	return p
}

func (q *Queue) measureLocked(p *bundle) {
	size := p.batch.Footprint()
	q.size, p.size = q.size+size-p.size, size
}

func (p *bundle) answer(err error) {
	if r := p.receipt; r != nil {
		p.receipt, r.err = nil, err
		close(r.done)
	}
}

func (q *Queue) wakeSendersLocked() {
	close(q.room)
	q.room, q.active = make(chan struct{}), time.Now()
}

func (q *Queue) wakeReader() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Resume hands over again all that is not durable.
func (q *Queue) Resume(context.Context) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.handed, q.paused, q.drainEnd = 0, false, time.Time{}
	q.wakeSendersLocked()
	return nil
}

// Drain implements source.Drainer.
func (q *Queue) Drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.active = time.Now()
	q.drainEnd = q.active.Add(drainTime)
}

// Read implements source.Source. After Drain it waits a moment for what is still on its way.
func (q *Queue) Read(_ context.Context, b *event.Batch) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		draining := !q.drainEnd.IsZero()
		if draining && (time.Now().After(q.drainEnd) || time.Since(q.active) > quietTime && q.size < budget) {
			q.paused = true
		}
		switch {
		case q.handed < len(q.bundles) && q.ripeInLocked() <= 0:
			q.handOverLocked(b)
			return nil
		case q.finished:
			return io.EOF
		case !draining || q.paused:
			return source.ErrIdle
		}
		q.awaitRoomLocked(time.After(time.Millisecond))
	}
}

// ripeInLocked returns how much longer the next bundle should gather events.
// Senders that await an answer gather only while an earlier checkpoint is under way.
func (q *Queue) ripeInLocked() time.Duration {
	p := q.bundles[q.handed]
	if p.sealed || q.paused || q.finished || q.Answers && q.handed == 0 {
		return 0
	}
	return linger - time.Since(p.began)
}

func (q *Queue) handOverLocked(b *event.Batch) {
	p := q.bundles[q.handed]
	q.handed, p.sealed = q.handed+1, true
	b.Assign(&p.batch)
	// Only a checkpoint makes room, so a filling queue does not wait for the regular one.
	b.Origin, b.OnDurable, b.Urgent = q.Origin, q.release, q.Answers || q.size > budget/2
	if p.key != "" {
		b.Position = []event.Change{{Key: p.key}}
	}
}

// release forgets the oldest bundle, which has become durable.
func (q *Queue) release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := q.bundles[0]
	q.bundles[0] = nil
	q.bundles, q.handed, q.size = q.bundles[1:], q.handed-1, q.size-p.size
	p.answer(nil)
	q.wakeSendersLocked()
	q.wakeReader()
	// A large buffer that carries a trickle would only use up the budget.
	if data := p.batch.Data; cap(data) <= min(4*len(data), 4*bundleBytes) {
		p.batch.Reset()
		*p = bundle{batch: p.batch}
		spareBundles.Put(p)
	}
}

// Wait implements source.Source.
func (q *Queue) Wait(ctx context.Context) {
	var ripe <-chan time.Time
	q.mu.Lock()
	if q.handed < len(q.bundles) {
		ripe = time.After(q.ripeInLocked())
	}
	q.mu.Unlock()
	select {
	case <-q.wake:
	case <-ripe:
	case <-ctx.Done():
	}
}
