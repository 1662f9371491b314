package intake

import (
	"context"
	"errors"
	"os"
	"time"
)

// After a stop a socket is used until a call has twice waited sweepWait in vain, but for no longer than sweepTime.
const sweepWait, sweepTime = 50 * time.Millisecond, time.Second

// deadline limits the wait of each read, write or accept on one socket.
type deadline struct {
	ctx      context.Context
	idle     time.Duration // zero is no limit
	set      func(time.Time) error
	sweepEnd time.Time
	cancel   func() bool
}

func newDeadline(ctx context.Context, idle time.Duration, set func(time.Time) error) *deadline {
	return &deadline{ctx: ctx, idle: idle, set: set, cancel: context.AfterFunc(ctx, func() { _ = set(time.Now().Add(sweepWait)) })}
}

// limit runs call under the deadline. After a stop it gives call a second chance: a deadline
// also passes while the process is not scheduled, and then the socket has not been looked at.
func (d *deadline) limit(call func() error) error {
	d.arm()
	if err := call(); !errors.Is(err, os.ErrDeadlineExceeded) || d.ctx.Err() == nil {
		return err
	}
	d.arm()
	return call()
}

// arm drops errors, which the call after it will meet too.
func (d *deadline) arm() {
	if d.idle > 0 {
		_ = d.set(time.Now().Add(d.idle))
	}
	if d.ctx.Err() == nil {
		return
	}
	now := time.Now()
	if d.sweepEnd.IsZero() {
		d.sweepEnd = now.Add(sweepTime)
	}
	_ = d.set(now.Add(min(sweepWait, d.sweepEnd.Sub(now))))
}
