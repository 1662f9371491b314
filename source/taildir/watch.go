package taildir

import (
	"context"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// After some notices the next wait this long, and the kernel merges those that repeat.
	// A busy log then costs a few reads a second instead of one for each line.
	writePause, renamePause = 100 * time.Millisecond, 5 * time.Millisecond
	// Notices come one by one; a burst is over after a gap this long, or if a writer never rests, after a while.
	burstGap, longestBurst = 50 * time.Microsecond, 10 * time.Millisecond
)

// Run implements component.Runner. It finds and opens files even while nobody
// calls Read. Notices are only hints: polling finds the same, later.
func (t *tailer) Run(ctx context.Context) {
	if t.env.Once {
		return
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		t.env.Log.Warn("no change notices, so files are only polled; raise fs.inotify.max_user_instances", "error", err)
		watcher = &fsnotify.Watcher{}
	} else {
		defer func() { _ = watcher.Close() }()
	}
	var watched time.Time
	notices := notices{written: map[string]bool{}}
	timer := time.NewTimer(0)
	for {
		folders, scanned, wait := t.look(&notices)
		if err == nil && scanned != watched {
			t.watch(watcher, folders)
			watched = scanned
		}
		if notices.pause > 0 {
			timer.Reset(notices.pause)
			select {
			case <-timer.C:
			case <-ctx.Done():
			}
			wait -= notices.pause
		}
		if !notices.collect(ctx, watcher, timer, wait) {
			return
		}
	}
}

// notices is what the kernel has said since the last look.
type notices struct {
	written map[string]bool
	renamed bool // or created, or removed, or notices were lost
	pause   time.Duration
}

// collect waits for a burst of notices, or for the given time. It returns false when ctx ends.
func (n *notices) collect(ctx context.Context, watcher *fsnotify.Watcher, timer *time.Timer, wait time.Duration) bool {
	clear(n.written)
	n.renamed, n.pause = false, 0
	for end := time.Now().Add(wait + longestBurst); time.Now().Before(end); wait = burstGap {
		timer.Reset(wait)
		select {
		case <-ctx.Done():
			return false
		case <-timer.C:
			return true
		case err := <-watcher.Errors: // an overflow: notices were lost
			n.renamed = n.renamed || err != nil
		case e := <-watcher.Events:
			n.written[e.Name] = true
			n.renamed = n.renamed || e.Has(fsnotify.Create|fsnotify.Rename|fsnotify.Remove)
		}
		if n.pause == 0 {
			end = time.Now().Add(longestBurst)
		}
		if n.pause = writePause; n.renamed {
			n.pause = renamePause
		}
	}
	return true
}

// look acts on notices and timers, wakes the reader, and says how long to wait for the next look.
func (t *tailer) look(heard *notices) (folders []string, scanned time.Time, wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.resumed {
		return nil, scanned, writePause
	}
	t.schedule.noticed = t.schedule.noticed || heard.renamed
	for path := range heard.written {
		if n := t.byPath[path]; n != nil && n.followed() {
			if info, err := t.env.Disk.Lstat(path); err == nil && info.ID == n.id {
				n.observe(info)
				t.enqueue(n)
			}
		}
	}
	if t.refresh(); len(t.queue) > 0 || len(t.cursors.changed) > 0 {
		select {
		case t.ready <- struct{}{}:
		default:
		}
	}
	return t.folders, t.schedule.scanned, min(time.Until(t.schedule.nextScan()), time.Until(t.schedule.polled.Add(pollInterval)))
}

func (t *tailer) watch(watcher *fsnotify.Watcher, folders []string) {
	watched := watcher.WatchList()
	slices.Sort(watched)
	for _, dir := range watched {
		if _, wanted := slices.BinarySearch(folders, dir); !wanted {
			_ = watcher.Remove(dir) // fails if the folder is gone, and the watch with it
		}
	}
	for _, dir := range folders {
		if _, done := slices.BinarySearch(watched, dir); !done {
			if err := watcher.Add(dir); err != nil && !absent(err) && !isDenied(err) {
				t.env.Log.Warn("no change notices for a folder, so it is only polled; raise fs.inotify.max_user_watches", "folder", dir, "error", err)
			}
		}
	}
}
