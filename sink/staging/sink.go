package staging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/event"
	"millrace/sink/bucket"
	"millrace/sink/catalog"
	"millrace/sink/format"
)

// Each staged file costs a ledger entry and some memory.
const maxStagedFiles = 50_000

// Sink is a sink.Sink that writes files.
type Sink struct {
	Config

	env      component.Env
	dir      string
	stores   stores
	backlog  backlog
	marks    watermarks
	receipts catalog.Receipts
	// shrinkage is how much of its size the last converted file kept, in thousandths.
	shrinkage atomic.Int64

	shipping bool
	sealed   []*publication // while shipping, those that wait for the next parcel
	ending   bool           // the last Prepare was the flow's last

	open     map[fileKey]*file
	touched  []*file // since the last checkpoint
	ripe     int64   // bytes of events in those of them that are sealed
	frames   framer
	number   int64 // of the newest file
	writes   int64 // orders files by their last use
	crowded  bool  // Room said no, so open files should make way
	oddities oddities
	counters struct{ undated, late, missingHeader, returned prometheus.Counter }
}

// oddities counts events since the last checkpoint.
type oddities struct{ undated, late, missingHeader int64 }

// New returns a sink with the given settings.
func New(config Config) *Sink { return &Sink{Config: config} }

func (s *Sink) Open(env component.Env) error {
	s.env, s.dir, s.Store.Disk = env, filepath.Join(env.Dir, "staging"), env.Disk
	s.stores.settings, s.stores.author = s.Store, env.ID
	s.counters.undated = env.Counter("events_undated", "Events filed under _undated because they had no usable time.")
	s.counters.late = env.Counter("events_late", "Events that came more than hdfs.lateness after their bucket's end.")
	s.counters.missingHeader = env.Counter("events_missing_header", "Events that lacked a header named in the path.")
	s.counters.returned = env.Counter("events_returned", "Staged events that were dropped, to be read again from Kafka.")
	records, err := component.Records[record](env.State.Load(), recordPrefix)
	s.backlog.reset(records)
	return err
}

func (s *Sink) Close() error { return s.stores.close() }

// Status implements component.Reporter.
func (s *Sink) Status() component.Status { return s.backlog.status() }

func (s *Sink) Room() error {
	err := s.Floor.Check(s.env.Disk, s.dir)
	switch bytes, files := s.backlog.size(); {
	case err != nil:
		err = component.WithRemedy(err, "free some space, or lower %sminFreeBytes", s.keyPrefix)
	case s.MaxStagedBytes > 0 && bytes+s.frames.written >= s.MaxStagedBytes:
		err = component.WithRemedy(fmt.Errorf("%s waits to be published, which is the limit", humanize.IBytes(uint64(s.MaxStagedBytes))),
			"see to the store, or raise %smaxStagedBytes", s.keyPrefix)
	case files+len(s.touched) >= maxStagedFiles:
		err = component.WithRemedy(fmt.Errorf("%d files wait to be published, which is the limit", maxStagedFiles),
			"see to the store, or roll less often")
	}
	s.crowded = err != nil
	return cmp.Or(err, s.awaitRegistration())
}

func (s *Sink) Write(ctx context.Context, b *event.Batch) error {
	now, passed := time.Now(), s.passed()
	var f *file
	var current *bucket.Bucket
	var late bool
	for i := range b.Events {
		e := &b.Events[i]
		var kind string
		if s.Format.Kind != nil {
			var err error
			kind, err = s.Format.Kind(ctx, b, e)
			if unfit, is := errors.AsType[format.Unfit](err); is {
				b.Reject(e, unfit.Reason, unfit.Detail)
				continue
			} else if err != nil {
				return err
			}
		}
		ms := e.Time
		if s.UseWriteTime {
			ms = now.UnixMilli()
		}
		if to := s.Router.Route(b, e, ms); to != current || f.Sealed || kind != f.key.kind {
			var err error
			if f, err = s.fileFor(to, kind, now); err != nil {
				return err
			}
			if current, late = to, !to.End.IsZero() && !to.End.After(passed); !late {
				f.Holds = !to.End.IsZero()
			}
		}
		if late {
			s.oddities.late++
			f.Late++
		}
		if current.Undated || current.MissingHeader != "" {
			s.noteMisfit(current, b, e)
		}

		before := len(f.run)
		f.run = s.Format.Append(f.run, b, e)
		s.frames.buffered += len(f.run) - before
		f.encoded += int64(len(f.run) - before)
		f.Events++
		f.runEvents++
		f.bodyBytes += int64(len(b.Body(e)))
		var err error
		if f.Events == s.Roll.Events || s.Roll.BodyBytes > 0 && f.bodyBytes >= s.Roll.BodyBytes {
			err = s.seal(f)
		} else if s.Roll.StoredBytes > 0 && f.encoded >= f.weighAt {
			err = s.weigh(f)
		} else if len(f.run) >= frameSize {
			err = s.frames.cut(f)
			f.run = s.frames.spare()
		}
		if err != nil {
			return err
		}
	}
	return s.frames.trim(s.touched)
}

// noteMisfit counts an event that could not be filed as the path intends, and logs the first of each checkpoint.
func (s *Sink) noteMisfit(to *bucket.Bucket, b *event.Batch, e *event.Event) {
	if to.Undated {
		if s.oddities.undated++; s.oddities.undated == 1 {
			s.env.Log.Warn("events with no usable time go to "+bucket.Undated+"; check the event_time interceptor", "file", b.Origin, "offset", e.Offset)
		}
	} else if s.oddities.missingHeader++; s.oddities.missingHeader == 1 {
		s.env.Log.Warn("events lack a header that the path names", "header", to.MissingHeader, "bucket", to.Key, "file", b.Origin, "offset", e.Offset)
	}
}
