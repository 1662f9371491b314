package sql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"millrace/component"
	"millrace/event"
	"millrace/internal/database"
	"millrace/source"
)

// Table is what the source needs of a database.Table.
type Table interface {
	fmt.Stringer
	Open()
	Close() error
	Describe(ctx context.Context) (columns []database.Column, key []string, err error)
	Extent(ctx context.Context, c database.Column) (database.Extent, error)
	All(ctx context.Context) (database.Cursor, error)
	From(ctx context.Context, c database.Column, ordinal int64) (database.Cursor, error)
}

// method is the logic of a strategy.
type method interface {
	resume(state map[string][]byte) error
	// due returns when the next pass should begin, or false if a run with Once needs no more.
	due() (time.Time, bool)
	// begin starts a pass. Its rows last as long as ctx.
	begin(ctx context.Context) (*pass, error)
	// fill reads a batch, and reports whether the pass has ended.
	fill(p *pass, b *event.Batch) (ended bool, err error)
	watermark() time.Time
}

// reader runs a method's passes when they are due.
type reader struct {
	options
	table Table

	env     component.Env
	method  method
	pass    *pass // nil between passes
	cancel  context.CancelCauseFunc
	problem atomic.Pointer[error]
}

func (r *reader) Open(env component.Env) error {
	r.env, r.method = env, &follower{reader: r}
	if r.strategy == full {
		r.method = &snapshots{reader: r}
	}
	state := env.State.Load()
	if err := r.method.resume(state); err != nil {
		return err
	}
	if len(state) > 0 && state[r.positionKey()] == nil {
		env.Log.Warn("no position is kept under this name, though one is under another, so the table is read from the start", "name", r.name)
	}
	r.table.Open()
	return nil
}

func (r *reader) Close() error {
	r.endPass()
	return r.table.Close()
}

func (r *reader) Resume(context.Context) error {
	r.endPass()
	return r.method.resume(r.env.State.Load())
}

func (r *reader) endPass() {
	if r.pass != nil {
		r.pass.Close()
	}
	if r.cancel != nil {
		r.cancel(nil)
	}
	r.pass, r.cancel = nil, nil
}

func (r *reader) Read(ctx context.Context, b *event.Batch) error {
	for len(b.Events)+len(b.Position) == 0 {
		if r.pass == nil {
			if at, more := r.method.due(); !more {
				return io.EOF
			} else if time.Now().Before(at) {
				return source.ErrIdle
			}
		}
		if err := r.step(ctx, b); err != nil {
			r.endPass()
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	b.Origin = r.name
	b.SetShared("table", r.name)
	return nil
}

// step fills b from the present pass, or from a new one.
func (r *reader) step(ctx context.Context, b *event.Batch) (err error) {
	var lasting context.Context
	if r.pass == nil {
		lasting, r.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	}
	// The timeout is for the database alone: between two steps the flow may take as long as it likes.
	cancel := r.cancel
	ctx, stop := context.WithTimeout(ctx, r.timeout)
	defer stop()
	defer context.AfterFunc(ctx, func() { cancel(ctx.Err()) })()
	defer func() {
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = component.WithRemedy(err, "see to the database, give the query an index, or raise timeout")
		}
	}()

	if r.pass == nil {
		if r.pass, err = r.method.begin(lasting); err != nil {
			return err
		}
	}
	ended, err := r.method.fill(r.pass, b)
	if ended {
		r.endPass()
	}
	return err
}

func (r *reader) Wait(ctx context.Context) {
	at, _ := r.method.due()
	select {
	case <-time.After(min(time.Until(at), time.Minute)): // the clock may be set meanwhile
	case <-ctx.Done():
	}
}

// Watermark implements source.Watermarker.
func (r *reader) Watermark() event.Watermark { return event.Watermark{Time: r.method.watermark()} }

// TakesSnapshots implements source.Snapshotter.
func (r *reader) TakesSnapshots() bool { return r.strategy == full }

// Status implements component.Reporter.
func (r *reader) Status() (status component.Status) {
	if problem := r.problem.Load(); problem != nil {
		status.Problem = *problem
	}
	return status
}

// report shows a problem in the status until it is called with nil, and logs a new one.
func (r *reader) report(problem error) {
	if before := r.problem.Swap(&problem); problem != nil && (before == nil || *before == nil) {
		r.env.Log.Error("the table is not read as it should be", "name", r.name, "error", problem)
	}
}

// Places implements component.Locator.
func (r *reader) Places() []string {
	if r.table == nil {
		return nil
	} else if r.query != "" {
		return []string{fmt.Sprintf("%v/%s#%x", r.table, r.name, xxhash.Sum64String(r.query))}
	}
	return []string{fmt.Sprintf("%v/%s", r.table, r.name)}
}

// Probe implements component.Prober.
func (r *reader) Probe(ctx context.Context) (facts []string, err error) {
	r.table.Open()
	defer func() { err = errors.Join(err, r.table.Close()) }()
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	s, err := r.describe(ctx)
	if err != nil {
		return nil, err
	}
	facts = []string{fmt.Sprintf("can read %s in %v: %s", r.name, r.table, listOf(s.columns))}
	if r.strategy == full {
		return facts, nil
	}
	facts = append(facts, fmt.Sprintf("follows %s (%s), and tells rows apart by %s", s.order.Name, s.order.Type, strings.Join(s.keyNames, ", ")))
	extent, err := r.table.Extent(ctx, s.order)
	if err == nil {
		err = straysIn(extent, s.order)
	}
	return facts, err
}
