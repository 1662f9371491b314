package spooldir

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"millrace/component"
	"millrace/event"
	"millrace/internal/avrobin"
	"millrace/internal/fsys"
)

// Flume's tracker is an Avro file. Its header names the file that Flume was reading, and its last datum is the offset.
const (
	trackerName   = ".flumespool-main.meta"
	trackerSchema = `{"type":"record","name":"TransferStateFileMeta","namespace":"org.apache.flume.serialization","fields":[{"name":"offset","type":"long"}]}`
	// The stamp of the tracker when it was last adopted. Until that changes, the ledger knows better.
	trackerKey = "tracker"
)

// adoptTracker goes on from where Flume stopped, if that is further than the ledger says.
func (s *spooler) adoptTracker() error {
	tracker, err := openFile(s.env.Disk, filepath.Join(s.trackerDir, trackerName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return explain(err)
	}
	defer func() { _ = tracker.Close() }()
	state, seen := s.env.State.Load(), component.Put(trackerKey, [2]int64{tracker.size, tracker.modified})
	if bytes.Equal(state[trackerKey], seen.Value) {
		return nil
	}
	path, offset, err := readTracker(tracker)
	if errors.Is(err, errDamaged) {
		s.env.Log.Warn("Flume's position is unusable, so the file that it was reading is read from its start", "tracker", tracker.path, "error", err)
	} else if err != nil {
		return err
	}
	changes := []event.Change{seen}
	own, err := component.Get[record](state, recordPrefix+path)
	if err != nil {
		return err
	}
	if offset > 0 && !own.Done && offset+s.trackerLag > own.Offset {
		switch r, err := s.recordAt(path, offset+s.trackerLag, tracker.modified); {
		case err == nil:
			changes = append(changes, component.Put(recordPrefix+path, r))
			s.env.Log.Info("going on from Flume's position", "file", path, "offset", r.Offset)
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errChanged):
			return explain(err)
		}
	}
	return s.env.State.Commit(changes...)
}

// readTracker takes the last offset that is whole, since Flume may have been killed while it wrote one.
func readTracker(f *file) (path string, offset int64, err error) {
	c, err := readContainer(f)
	if err != nil {
		return "", 0, err
	}
	for at := c.size; at < f.size; {
		_, datums, next, err := c.block(f, at)
		if errors.Is(err, errDamaged) {
			break
		} else if err != nil {
			return "", 0, err
		}
		for r := (avrobin.Reader{Rest: datums}); len(r.Rest) > 0; {
			offset = r.Long()
		}
		at = next
	}
	path, err = filepath.Abs(string(c.meta["file"]))
	return path, offset, err
}

// recordAt returns the record of a file that was read up to offset at the given time.
func (s *spooler) recordAt(path string, offset, when int64) (record, error) {
	f, err := openFile(s.env.Disk, path)
	if err != nil {
		return record{}, err
	}
	defer func() { _ = f.Close() }()
	if f.modified > when {
		return record{}, errChanged
	}
	fingerprint, err := f.fingerprint(offset)
	f.moveTo(offset, fingerprint)
	return f.record, err
}

// leaveTracker lets Flume go on from here, if it has ever read this folder.
func (s *spooler) leaveTracker() error {
	disk, tracker := s.env.Disk, filepath.Join(s.trackerDir, trackerName)
	records, err := component.Records[record](s.env.State.Load(), recordPrefix)
	if _, absent := disk.Lstat(s.trackerDir); err != nil || absent != nil {
		return err
	}
	var path string
	var offset int64
	for each, r := range records {
		if _, err := disk.Lstat(each); err == nil && r.Offset > offset {
			path, offset = each, r.Offset
		}
	}
	if path == "" {
		err = fsys.Discard(disk, tracker)
	} else {
		err = fsys.Replace(disk, tracker, bytes.NewReader(encodeTracker(path, offset-s.trackerLag)))
	}
	if err != nil {
		return fmt.Errorf("leave the position for Flume: %w", err)
	}
	return nil
}

func encodeTracker(path string, offset int64) []byte {
	out := avrobin.AppendLong([]byte(containerMagic), 2)
	for _, text := range []string{"avro.schema", trackerSchema, "file", path} {
		out = avrobin.AppendBytes(out, text)
	}
	sync := rand.Text()[:syncSize]
	out = avrobin.AppendLong(append(append(out, 0), sync...), 1)
	return append(avrobin.AppendBytes(out, avrobin.AppendLong(nil, offset)), sync...)
}
