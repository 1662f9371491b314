package consume

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"millrace/component"
	"millrace/event"
	"millrace/internal/kafka"
	"millrace/internal/kafka/hosts"
)

const (
	monitorInterval = time.Second
	// A member that wakes after its eviction may leave uploads behind without causing a rebalance.
	tidyInterval = 10 * time.Minute
	// A log host is named as holding the watermark back once it has missed two announcements.
	hostBehind = 12 * time.Second
)

// sampling is what the monitor has seen of an assignment's partitions.
type sampling struct {
	mark     event.Watermark
	nextMark event.Watermark // holds once nextEnds are reached
	nextEnds map[kafka.Partition]int64
	lastEnds map[kafka.Partition]int64 // where a run with Once stops
}

func (a *assignment) reached(ends map[kafka.Partition]int64) bool {
	for p, at := range a.parts {
		if at.next < ends[p] {
			return false
		}
	}
	return ends != nil
}

func (a *assignment) finished() bool { return a.reached(a.lastEnds) }

// monitor watches the partitions' ends, also while the flow is not reading, and commits when the flow does not.
func (s *session) monitor() {
	board, err := hosts.Open(s.config.Brokers, s.settings.Settings)
	if err != nil {
		s.fail(err)
		return
	}
	defer board.Close()
	for tick, tidy := time.Tick(monitorInterval), time.Tick(tidyInterval); ; {
		ctx, cancel := context.WithTimeout(s.ctx, 15*time.Second)
		err := s.sample(ctx, board)
		if err == nil && s.parcels == nil {
			if err = s.commitDurable(ctx); errors.Is(err, kerr.RebalanceInProgress) {
				err = nil
			}
		}
		if cancel(); s.ctx.Err() != nil {
			return
		}
		if err = kafka.Explain(err); err != nil {
			s.env.Log.Warn("trouble with Kafka", "error", err)
		}
		s.mu.Lock()
		s.monitorProblem = err
		s.mu.Unlock()
		signal(s.wake)
		select {
		case <-tick:
		case <-s.poke:
		case <-tidy:
			s.clearAbandoned(s.ctx)
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *session) sample(ctx context.Context, board *hosts.Board) error {
	s.mu.Lock()
	a, wantsMarks := s.current, s.wantsMarks
	s.mu.Unlock()
	topics := s.topics()
	if len(topics) == 0 {
		return s.awaitTopics(ctx)
	}
	mark := event.Watermark{Time: time.Now()}
	if wantsMarks && s.config.Watermarks {
		all, err := board.Read(ctx)
		if err != nil {
			return err
		}
		if slowest, found := hosts.Slowest(all, topics); found && slowest.Time.Before(mark.Time) {
			if mark.Time.Sub(slowest.Time) > hostBehind {
				mark.HeldBy = slowest.Name
			}
			mark.Time = slowest.Time
		}
	}
	ended := s.env.Once && (s.config.Ended == nil || s.config.Ended())
	admin := kadm.NewClient(s.admin)
	ends, err := listOffsets(ctx, admin.ListEndOffsets, topics)
	stable := ends
	if err == nil && ended && s.config.Ended == nil { // somebody's open transaction is not to be waited for
		stable, err = listOffsets(ctx, admin.ListCommittedOffsets, topics)
	}
	if err != nil || a == nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range ends {
		name := "kafka." + s.group + "." + p.String()
		if mark.All = append(mark.All, name); a.parts[p] != nil {
			mark.Held, a.parts[p].end = append(mark.Held, name), ends[p]
		}
	}
	slices.Sort(mark.All)
	slices.Sort(mark.Held)
	if a.advance(); a.nextEnds == nil && wantsMarks {
		a.nextMark, a.nextEnds = mark, ends
		a.mark.All, a.mark.Held = mark.All, mark.Held
	}
	if ended && a.lastEnds == nil {
		a.lastEnds = stable
	}
	return nil
}

// awaitTopics says why there is nothing to read, unless the client has merely yet to look.
func (s *session) awaitTopics(ctx context.Context) error {
	all, err := kadm.NewClient(s.admin).ListTopics(ctx)
	if delete(all, hosts.Topic); err != nil || slices.ContainsFunc(all.Names(), s.config.Regex.MatchString) {
		return err
	}
	return component.WithRemedy(errors.New("no topic matches kafka.topics.regex"), "check it against the topics' whole names, and that this user may Describe them")
}

func (a *assignment) advance() {
	if a.reached(a.nextEnds) {
		a.mark, a.nextEnds = a.nextMark, nil
	}
}

// Watermark implements source.Watermarker.
func (c *Consumer) Watermark() event.Watermark {
	s := c.session.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wantsMarks = true; s.current == nil || s.current.revoked {
		return event.Watermark{}
	}
	s.current.advance()
	return s.current.mark
}

// Status implements component.Reporter.
func (c *Consumer) Status() (status component.Status) {
	s := c.session.Load()
	if s == nil {
		return status
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A run with Once that has reached its end needs nothing more from the monitor.
	if s.current == nil || !s.current.finished() {
		status.Problem = cmp.Or(s.startProblem, s.monitorProblem)
	}
	if s.current == nil || s.current.revoked {
		return status
	}
	for _, at := range s.current.parts {
		if lag := at.end - at.next; lag > 0 {
			status.Lag, status.Bytes = status.Lag+lag, status.Bytes+lag*at.recordSize // an estimate
			if !at.lastTime.IsZero() && lag > 1 && (status.Since.IsZero() || at.lastTime.Before(status.Since)) {
				status.Since = at.lastTime
			}
		}
	}
	return status
}
