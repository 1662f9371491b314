package staging

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/sink/bucket"
	"millrace/sink/catalog"
	"millrace/sink/format"
	"millrace/sink/store"
)

// Config is a file sink's settings.
type Config struct {
	Endpoint, Root string // such as "hdfs://namenode:8020" and "/logs"
	Store          store.Settings
	Router         *bucket.Router
	Format         format.Format
	UseWriteTime   bool

	Suffix, InUsePrefix, InUseSuffix string
	// Stem, if set, returns a name up to its Suffix, in place of "PREFIX.NUMBER-RANDOM". It must include random.
	Stem func(number int64, random string) string

	Roll         Roll
	MaxOpenFiles int
	Uploads      int // of one parcel's files at once
	Lateness     time.Duration
	// Layout, if set, has the sink keep the root's books: its watermark, receipts and markers.
	Layout *catalog.Layout

	MaxStagedBytes int64
	Floor          fsys.Floor
	keyPrefix      string // of those two, for messages
}

// Roll says when a file is sealed. Zero turns a rule off.
type Roll struct {
	Interval, Idle time.Duration
	BodyBytes      int64
	Events         int64
	StoredBytes    int64
}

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

// fileKey is what the events of one file have in common.
type fileKey struct{ bucket, kind string }

// file is an open or newly sealed file.
type file struct {
	record
	id  string
	key fileKey

	header           []byte // written with the first frame, so that a file is never a header alone
	frame            format.Frame
	run              []byte // encoded events that are not yet in a frame
	runEvents        int
	bodyBytes        int64
	encoded, weighAt int64 // bytes of all its runs, and how many there will be when its stored size is next looked at
	deadline         time.Time
	written          time.Time
	lastUse          int64
	touched          bool
	synced           int64 // length at the last checkpoint
}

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

// fileFor returns the open file of a bucket, and begins one if need be.
func (s *Sink) fileFor(to *bucket.Bucket, kind string, now time.Time) (*file, error) {
	key := fileKey{to.Key, kind}
	f := s.open[key]
	if f == nil {
		if err := s.makeWay(); err != nil {
			return nil, err
		}
		f = s.begin(to, key, now)
		s.open[key] = f
	}
	if f.run == nil {
		f.run = s.frames.spare()
	}
	s.writes++
	f.written, f.lastUse = now, s.writes
	s.touch(f)
	return f, nil
}

func (s *Sink) begin(to *bucket.Bucket, key fileKey, now time.Time) *file {
	// The number keeps names in order, as in Flume. The random part keeps them apart
	// from other writers', also after a lost state directory: a rename would overwrite.
	s.number = max(s.number+1, now.UnixMilli())
	random := strings.ToLower(rand.Text()[:13])
	id := fmt.Sprintf("%d-%s", s.number, random)
	stem := to.Prefix + "." + id
	if s.Stem != nil {
		stem = s.Stem(s.number, random)
	}
	f := &file{id: id, key: key, record: record{
		Endpoint: s.Endpoint, Root: s.Root, Dir: to.Dir, Name: stem + s.Suffix,
		InUsePrefix: s.InUsePrefix, InUseSuffix: s.InUseSuffix, Format: s.Format.Name, Finish: s.Format.Finish, Started: now, End: to.End,
	}}
	f.header, f.frame = s.Format.Start(key.kind)
	if s.Roll.Interval > 0 {
		f.deadline = now.Add(s.Roll.Interval)
	}
	if closes := to.End.Add(s.Lateness); closes.After(now) {
		f.deadline = earlier(f.deadline, closes) // even while the watermark is held back
	}
	f.weighAt = s.Roll.StoredBytes
	return f
}

// weigh seals f if it has reached the target size, or else guesses when it will have.
func (s *Sink) weigh(f *file) error {
	if err := errors.Join(s.frames.cut(f), s.frames.drain(0)); err != nil {
		return err
	}
	stored := float64(f.Size)
	if kept := s.shrinkage.Load(); kept > 0 && f.Finish.Conversion != "" {
		stored *= float64(kept) / 1000
	}
	share := stored / float64(s.Roll.StoredBytes)
	if share >= 0.98 {
		return s.seal(f)
	}
	f.weighAt = int64(float64(f.encoded) / max(share, 0.25)) // in steps, as the next events may pack worse
	return nil
}

// makeWay seals the least recently used files when too many are open: several, so that it rarely has to sort.
func (s *Sink) makeWay() error {
	if len(s.open) < s.MaxOpenFiles {
		return nil
	}
	for _, f := range s.openFiles()[:1+s.MaxOpenFiles/16] {
		if err := s.seal(f); err != nil {
			return err
		}
	}
	return nil
}

// openFiles returns the open files, least recently used first.
func (s *Sink) openFiles() []*file {
	return slices.SortedFunc(maps.Values(s.open), func(a, b *file) int { return cmp.Compare(a.lastUse, b.lastUse) })
}

func (s *Sink) seal(f *file) error {
	f.Sealed, s.ripe = true, s.ripe+f.encoded
	delete(s.open, f.key)
	s.touch(f)
	return s.frames.cut(f)
}

func (s *Sink) touch(f *file) {
	if !f.touched {
		f.touched, s.touched = true, append(s.touched, f)
	}
}
