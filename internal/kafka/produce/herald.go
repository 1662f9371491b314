package produce

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/internal/kafka/hosts"
	"millrace/sink"
)

// A thousand hosts then send 200 records a second.
const announceInterval = 5 * time.Second

// Topics that events chose are kept in the ledger, so that their collectors still wait for this host after a restart.
const topicsKey = "topics"

// herald posts this host's watermark for the collectors. One task at a time does so.
type herald struct {
	enabled bool
	board   *hosts.Board
	mark    event.Watermark
	topics  []string
	stored  int // how many of them the ledger has

	mu     sync.Mutex
	busy   bool
	posted *hosts.Host
}

// WantsWatermarks implements sink.Watermarked.
func (p *producer) WantsWatermarks() bool { return p.herald.enabled }

// Advance implements sink.Watermarked.
func (p *producer) Advance(mark event.Watermark) { p.herald.mark = mark }

func (h *herald) reset() { h.mark, h.busy = event.Watermark{}, false }

func (h *herald) add(topic string) {
	if topic != "" && !slices.Contains(h.topics, topic) {
		h.topics = append(slices.Clip(h.topics), topic)
	}
}

func (h *herald) close() {
	if h.board != nil {
		h.board.Close()
	}
}

var errRegistering = component.WithRemedy(errors.New("the host has yet to register in "+hosts.Topic+", and sends nothing before that"), "see to Kafka")

func (h *herald) awaitRegistration() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.enabled && h.posted == nil {
		return errRegistering
	}
	return nil
}

// announce returns what there is to tell the collectors after a checkpoint.
func (p *producer) announce() []sink.Task {
	h := &p.herald
	h.mu.Lock()
	defer h.mu.Unlock()
	h.add(p.router.fixed)
	name, _ := os.Hostname()
	host := &hosts.Host{Name: name + "." + p.env.ID, Topics: h.topics, Time: h.mark.Time}
	switch {
	case !h.enabled:
		return nil
	case p.last && p.env.Once:
		host = nil
	case h.busy || p.last || h.mark.Ended && !p.env.Once:
		return nil
	case h.posted != nil && host.Time.Sub(h.posted.Time) < announceInterval && len(host.Topics) == len(h.posted.Topics):
		return nil
	}
	h.busy = true
	chosen := slices.DeleteFunc(slices.Clone(h.topics), func(topic string) bool { return topic == p.router.fixed })
	return []sink.Task{{Destination: hosts.Topic, Run: func(ctx context.Context) (err error) {
		if h.board == nil {
			if h.board, err = hosts.Open(p.Brokers, p.settings.Settings); err != nil {
				return err
			}
		}
		if len(chosen) > h.stored {
			if err := p.env.State.Commit(component.Put(topicsKey, chosen)); err != nil {
				return err
			}
			h.stored = len(chosen)
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := h.board.Post(ctx, p.env.ID, host); err != nil {
			return err
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.busy, h.posted = false, host
		return nil
	}}}
}
