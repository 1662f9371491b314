package staging

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"millrace/sink/bucket"
	"millrace/sink/format"
)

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
