package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/ledger"
	"millrace/internal/rejects"
	"millrace/source"
)

// withReplays returns each input, and a twin that reads its reject store in place of its source.
func (f *flow) withReplays() (all []*input) {
	for _, in := range f.inputs {
		if all = append(all, in); f.shipping == nil {
			all = append(all, &input{part: in.part, routes: in.routes, rejects: in.rejects, replays: true})
		} else if store, _ := rejects.Load(f.agent.ledger.Load(rejectsSpace(in.part.id))); store.Replaying() {
			in.part.env.Log.Warn("a replay of rejects was asked for, and waits", "error", cannotReplay(in.part))
		}
	}
	return all
}

// cannotReplay is for a flow that ships. It drops what it has staged whenever the source loses its input, so a
// checkpoint there does not make a replayed event safe.
func cannotReplay(p *part) error {
	return component.WithRemedy(fmt.Errorf("the rejects of %v cannot be replayed while its files are committed through the broker", p),
		"set its key delivery = at-least-once for the time of the replay")
}

// fill reads the job's batch.
func (in *input) fill(ctx context.Context, j *job) (err error) {
	if j.input = in; !in.replays {
		return in.part.source.Read(ctx, &j.batch)
	}
	named := func(channel string) int {
		return slices.IndexFunc(in.routes, func(r *route) bool { return r.name == channel })
	}
	j.replayed, err = in.part.rejects.Read(&j.batch, func(channel string) bool { return named(channel) >= 0 })
	if errors.Is(err, source.ErrIdle) && in.part.env.Once {
		return io.EOF
	}
	if err == nil && j.replayed.Channel != "" {
		j.input = &input{part: in.part, routes: []*route{in.routes[named(j.replayed.Channel)]}, rejects: in.rejects, narrowed: true}
	}
	return err
}

// selector is nil for events that were selected for their one channel before they were rejected.
func (in *input) selector() *selector {
	if in.narrowed {
		return nil
	}
	return in.part.selector
}

// collectRejects appends the rejects of b to out, in the form that their destination takes.
func (in *input) collectRejects(out, b *event.Batch) {
	if in.part.rejectChannel != "" {
		rejects.Collect(out, b)
		return
	}
	rejects.CollectOriginals(out, b, func(component string) (channel string) {
		// What one sink refused has reached the other channels, and must not reach them again.
		for _, r := range in.routes {
			if in.narrowed || len(in.routes) > 1 && slices.ContainsFunc(r.outputs, func(o *output) bool { return o.part.name == component }) {
				return r.name
			}
		}
		return ""
	})
}

func (a *Agent) serveReplay(w http.ResponseWriter, request *http.Request) {
	a.changing.Lock() // so that a reload that has begun comes first
	defer a.changing.Unlock()
	if a.stopped || a.options.Once {
		http.Error(w, "the agent is stopping, or runs with --once; try again when it has ended", http.StatusServiceUnavailable)
		return
	}
	var err error
	for _, f := range a.current.Load().flows {
		for _, in := range f.inputs {
			if f.newShipping() == nil {
				err = errors.Join(err, in.part.rejects.AskReplay(request.FormValue("reason")))
			} else if rejects.HoldsAny(a.ledger.Load(rejectsSpace(in.part.id))) {
				err = errors.Join(err, cannotReplay(in.part))
			}
		}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// Replay has the rejects pass through their source's interceptors again: all, or those with the
// given reason. A running agent begins at once, and a stopped one at its next start.
func (c Client) Replay(ctx context.Context, reason string) (running bool, err error) {
	err = c.call(ctx, http.MethodPost, "/replay?"+url.Values{"reason": {reason}}.Encode(), func(*json.Decoder) error { return nil })
	if errors.Is(err, ErrNotRunning) {
		return false, askStoppedAgent(c.StateDir, reason)
	}
	return true, err
}

func askStoppedAgent(dir, reason string) (err error) {
	r, _, err := readState(dir)
	if err != nil {
		return err
	}
	// A ledger that root had rewritten would be closed to the agent's own user.
	if user, known := stateUser(dir); known && user != os.Geteuid() {
		return component.WithRemedy(fmt.Errorf("the agent is stopped, and %s belongs to another user", dir),
			"start the agent first, or run this with sudo -u '#%d'", user)
	}
	unlock, err := lockStateDir(dir, &Plan{Name: r.owner.Agent, Config: r.owner.Config})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	l, err := ledger.Open(fsys.OS{}, dir)
	if err != nil {
		return err
	}
	var updates []ledger.Update
	for id, m := range r.members {
		space := rejectsSpace(id)
		store, err := rejects.Load(l.Load(space))
		if err != nil {
			return err
		}
		if !m.Retired && store.Held() > 0 {
			updates = append(updates, ledger.Update{Space: space, Changes: []event.Change{store.AskReplay(reason)}})
		}
	}
	return errors.Join(l.Commit(updates...), l.Close())
}
