package agent

import (
	"context"
	"slices"

	"millrace/component"
	"millrace/event"
	"millrace/internal/ledger"
	"millrace/sink"
)

const pendingKey = "checkpoint"

// pending is a checkpoint that counts only if a sink's transaction was committed.
type pending struct {
	Transaction string          `json:"transaction"`
	Updates     []ledger.Update `json:"updates"`
}

func pendingSpace(id string) string { return id + "/pending" }

func clearPending(id string) ledger.Update {
	return ledger.Update{Space: pendingSpace(id), Changes: []event.Change{{Key: pendingKey}}}
}

// commit stores a checkpoint's updates, in step with the transaction of the flow's one transactional sink.
func (f *flow) commit(ctx context.Context, updates []ledger.Update) error {
	for _, out := range f.outputs {
		other, ok := out.sink.(sink.Transactional)
		if !ok || other.Transaction() == "" {
			continue
		}
		record := component.Put(pendingKey, pending{other.Transaction(), updates})
		if err := f.agent.ledger.Space(pendingSpace(out.space)).Commit(record); err != nil {
			return err
		}
		if err := other.CommitTransaction(ctx); err != nil {
			return blame(out.part, err)
		}
		f.agent.noteProgress()
		updates = append(updates, clearPending(out.space))
	}
	return f.agent.ledger.Commit(updates...)
}

// resolvePending adopts or drops a checkpoint that a failure left pending.
func (f *flow) resolvePending(ctx context.Context) error {
	for _, out := range f.outputs {
		p, err := component.Get[pending](f.agent.ledger.Load(pendingSpace(out.space)), pendingKey)
		if err != nil {
			return err
		}
		if p.Transaction == "" {
			continue
		}
		committed := false
		if other, ok := out.sink.(sink.Transactional); ok && !slices.ContainsFunc(p.Updates, f.isForeign) {
			if committed, err = other.Committed(ctx, p.Transaction); err != nil {
				return blame(out.part, err)
			}
		} else {
			out.part.env.Log.Warn("the configuration changed while a transaction was in doubt, so up to a second's events may be sent twice")
		}
		if !committed {
			p.Updates = nil
		}
		if err := f.agent.ledger.Commit(append(p.Updates, clearPending(out.space))...); err != nil {
			return err
		}
		if committed {
			f.committed() // if it is this process that was left in doubt
		}
	}
	return nil
}

// isForeign reports whether u concerns a part that is no longer in this flow, and so may have moved on.
func (f *flow) isForeign(u ledger.Update) bool {
	return !slices.ContainsFunc(f.parts, func(p *part) bool { return u.Space == p.id || u.Space == rejectsSpace(p.id) })
}
