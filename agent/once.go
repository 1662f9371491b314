package agent

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Finish waits until an agent started with Once has published everything. It gives
// up when something is failing and nothing has moved for the given time. Call Stop afterwards.
func (a *Agent) Finish(ctx context.Context, patience time.Duration) (err error) {
	now := a.current.Load()
	check := time.NewTicker(100 * time.Millisecond)
	defer check.Stop()
	for _, f := range now.flows {
		for done := false; !done; {
			select {
			case <-f.done:
				done = true
			case <-ctx.Done():
				return errors.New("stopped before the end; run it again to go on")
			case <-check.C:
				if cause := now.obstacle(); cause != nil && time.Since(time.Unix(0, a.progress.Load())) > patience {
					return fmt.Errorf("gave up after %v without progress: %w\nNothing is lost: run it again to go on", patience, cause)
				}
			}
		}
	}
	for _, p := range withChain(now.parts) {
		if i, ongoing := p.trouble.worst(func(key string) bool { return key == setAsideKey }); ongoing {
			err = errors.Join(err, blame(p, i.err))
		}
		left := p.status()
		if left.Problem == nil && p.isLocalChannel() && left.Events > 0 {
			left.Problem = fmt.Errorf("%d events stay in it, because no sink drains it", left.Events)
		}
		err = errors.Join(err, blame(p, left.Problem))
	}
	return err
}

// obstacle returns what is holding the agent up, if anything is.
func (now *arrangement) obstacle() error {
	publishing := false
	for _, f := range now.flows {
		publishing = publishing || f.tasks.Load() > 0
	}
	// Waiting for room is no fault while uploads are making some.
	counts := func(key string) bool { return key != setAsideKey && (key != pausedKey || !publishing) }
	for _, p := range withChain(now.parts) {
		if i, ongoing := p.trouble.worst(counts); ongoing {
			return blame(p, i.err)
		}
		if err := p.status().Problem; err != nil {
			return blame(p, err)
		}
	}
	for _, f := range now.flows {
		if i, ongoing := f.trouble.worst(counts); ongoing {
			return i.err
		}
	}
	return nil
}
