// Package file is the channel that keeps events on disk until a sink has them.
// The source's position commits with the append, and the channel's own position
// commits with the sink's checkpoint, so neither half repeats or loses an event.
package file

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"millrace/channel"
	"millrace/component"
	"millrace/conf"
	"millrace/internal/fsys"
	"millrace/internal/seglog"
)

func init() {
	channel.Types.Register(channel.Spec{
		Type:    "file",
		Aliases: []string{"org.apache.flume.channel.file.FileChannel"},
		Summary: "A checksummed log on disk. It frees the source from the sink, at the price of writing each event twice.",
		New:     configure,
	})
	channel.Types.Register(channel.Spec{
		Type:    "SPILLABLEMEMORY",
		Aliases: []string{"org.apache.flume.channel.SpillableMemoryChannel"},
		Summary: "The file channel. Flume's loses what it holds in memory at a stop; here the page cache is that memory.",
		New: func(o *conf.Options) channel.Channel {
			o.Ignored("Every event goes to disk, up to maxBytes.", "memoryCapacity", "overflowCapacity", "overflowTimeout",
				"overflowDeactivationThreshold", "avgEventSize", "byteCapacity", "byteCapacityBufferPercentage")
			return configure(o)
		},
	})
}

const (
	maxSegmentSize = 64 << 20
	cursorKey      = "cursor"
)

// progress is what the two halves tell each other. The events pass through the ledger and the disk.
type progress struct {
	written, read, delivered atomic.Pointer[seglog.Place]

	mu    sync.Mutex
	marks []mark // oldest first

	finished atomic.Bool // the writer's flow has ended
	wake     chan struct{}
}

func configure(o *conf.Options) channel.Channel {
	shared := &progress{wake: make(chan struct{}, 1)}
	w := &writer{progress: shared}
	dataDirs := o.String("dataDirs", "", "Folders for the log, separated by commas and used in turn. The default is in the state directory.")
	for dir := range strings.SplitSeq(dataDirs, ",") {
		if dir = strings.TrimSpace(dir); dir != "" {
			w.dataDirs = append(w.dataDirs, refuseFlumeData(o, "dataDirs", dir))
		}
	}
	if dir := o.String("checkpointDir", "", "Only checked for data that Flume left. The ledger in the state directory is the checkpoint."); dir != "" {
		refuseFlumeData(o, "checkpointDir", dir)
	}
	if home, err := os.UserHomeDir(); err == nil && dataDirs == "" {
		if dir := filepath.Join(home, ".flume/file-channel/data"); holdsFlumeData(dir) {
			o.Warnf("dataDirs", "Flume's default folder %s holds its data, which millrace does not read. %s", dir, drainAdvice)
		}
	}
	w.maxEvents = o.Count("capacity", 0, "The source waits while this many events are unread. A batch is never split, so up to a few MiB more may be held. 0 is no limit.")
	w.maxBytes = o.Size("maxBytes", "10GiB", "The same limit, in bytes.")
	w.floor = fsys.Floor(o.Size("minimumRequiredSpace", "0", "The source waits while less than this is free. 0 is 5% of the disk, up to 512 MiB."))
	w.segmentSize = min(o.Size("maxFileSize", "64MiB", "The size at which a new segment begins, at most the default."), maxSegmentSize)
	o.Ignored("Appends are synced together at each checkpoint, and a restart replays nothing.",
		"transactionCapacity", "keep-alive", "checkpointInterval", "fsyncPerTransaction", "fsyncInterval", "checkpointOnClose",
		"backupCheckpointDir", "useDualCheckpoints", "compressBackupCheckpoint", "use-fast-replay", "use-log-replay-v1")
	for _, key := range o.Map("encryption", "Refused, so that events are not stored in clear by surprise. Use an encrypted volume.") {
		o.Errorf("encryption."+key.Name, "the channel does not encrypt; put dataDirs on an encrypted volume and remove the encryption keys")
	}
	return channel.Channel{In: w, Out: &reader{progress: shared, maxBytes: w.maxBytes}, Undelivered: undelivered}
}

func undelivered(state map[string][]byte) int64 {
	index, _ := seglog.LoadIndex(state) // a state that does not decode fails the flow that opens it
	cursor, _ := component.Get[seglog.Place](state, cursorKey)
	return index.Head.Events - cursor.Events
}

const drainAdvice = "Drain it first: run Flume without its sources until ChannelSize is 0, stop it, and move the folder away"

var flumeFile = regexp.MustCompile(`^(log-\d+(\.meta)?|checkpoint(\.meta)?|inflight(puts|takes))$`)

func holdsFlumeData(dir string) bool {
	names, _ := fsys.OS{}.List(dir) // a folder that cannot be listed fails when it is opened
	for _, name := range names {
		if info, err := (fsys.OS{}).Lstat(filepath.Join(dir, name)); flumeFile.MatchString(name) && err == nil && info.Type.IsRegular() {
			return true
		}
	}
	return false
}

// refuseFlumeData returns dir as an absolute path.
func refuseFlumeData(o *conf.Options, key, dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		o.Errorf(key, "%v", err)
	} else if holdsFlumeData(dir) {
		o.Errorf(key, "%s still holds Flume's own data, which millrace neither reads nor touches. %s", dir, drainAdvice)
	}
	return dir
}

func (p *progress) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// ahead returns how far the writer is in front of one of the reader's places.
func (p *progress) ahead(of *atomic.Pointer[seglog.Place]) seglog.Place {
	behind := of.Load()
	written := p.written.Load()
	return seglog.Place{Bytes: written.Bytes - behind.Bytes, Events: written.Events - behind.Events}
}
