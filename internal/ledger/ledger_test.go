package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
)

func put(key, value string) Update {
	return Update{"s", []event.Change{{Key: key, Value: []byte(value)}}}
}

// threeCommits returns a ledger file and its length before the last commit.
func threeCommits(t testing.TB) (file []byte, lastStart int) {
	disk := memfs.New(rand.New(rand.NewPCG(1, 1)))
	l, err := Open(disk, "/")
	err = errors.Join(err, l.Commit(put("a", "1"), put("gone", "x")), l.Commit(put("empty", ""), Update{"s", []event.Change{{Key: "gone"}}}))
	lastStart = int(l.size)
	err = errors.Join(err, l.Commit(put("a", "2")))
	file, readErr := fsys.ReadFile(disk, "/ledger")
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	return file, lastStart
}

func TestOnlyTheLastRecordMayBeTorn(t *testing.T) {
	file, lastStart := threeCommits(t)
	before := Spaces{"s": {"a": []byte("1"), "empty": {}}}
	for i := range file {
		flipped := append([]byte{}, file...)
		flipped[i] ^= 0x10
		spaces, torn, err := decode(flipped)
		if i < lastStart && err == nil || i >= lastStart && (!torn || !reflect.DeepEqual(spaces, before)) {
			t.Fatalf("a flip at byte %d of %d gave %v, torn %t, %v", i, len(file), spaces, torn, err)
		}
		if spaces, _, err := decode(file[:i]); i >= lastStart && (err != nil || !reflect.DeepEqual(spaces, before)) {
			t.Fatalf("a cut at byte %d gave %v, %v", i, spaces, err)
		}
	}
	if _, _, err := decode([]byte(magic + "2\n")); err == nil || errors.Is(err, ErrDamaged) {
		t.Errorf("a later format gave %v", err)
	}
}

func TestTheFileStaysSmall(t *testing.T) {
	disk := memfs.New(rand.New(rand.NewPCG(1, 1)))
	l, err := Open(disk, "/")
	for i := range 1000 {
		err = errors.Join(err, l.Commit(put("k", fmt.Sprint(i, strings.Repeat("x", 10_000)))))
	}
	info, _ := disk.Lstat("/ledger")
	disk.CutPower()
	spaces, readErr := Read(disk, "/")
	if err != nil || readErr != nil || info.Size > 2<<20 || !strings.HasPrefix(string(spaces["s"]["k"]), "999x") {
		t.Errorf("%d bytes holding %.5q: %v, %v", info.Size, spaces["s"]["k"], err, readErr)
	}
}

func TestCommitsThatShareARecordShareItsFate(t *testing.T) {
	disk := memfs.New(rand.New(rand.NewPCG(1, 1)))
	var syncs atomic.Int32
	l, err := Open(disk.View(func(op memfs.Op) error {
		if runtime.Gosched(); op.Name == "sync" && syncs.Add(1)%7 == 0 {
			return errors.New("input/output error")
		}
		return nil
	}), "/")
	outcomes := make([]error, 400)
	var writers sync.WaitGroup
	for i := range outcomes {
		writers.Go(func() { outcomes[i] = l.Commit(put(fmt.Sprint(i), "v")) })
	}
	for writers.Wait(); l.Settle() != nil; {
	}
	disk.CutPower()
	spaces, readErr := Read(disk, "/")
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	for i, outcome := range outcomes {
		if stored := spaces["s"][fmt.Sprint(i)] != nil; stored != (outcome == nil) {
			t.Errorf("commit %d returned %v, and is stored: %t", i, outcome, stored)
		}
	}
}

func FuzzDecode(f *testing.F) {
	file, _ := threeCommits(f)
	f.Add(file, "key", []byte("value"))
	f.Fuzz(func(t *testing.T, junk []byte, key string, value []byte) {
		_, _, _ = decode(junk) // must not panic
		Spaces{}.replay(junk)
		spaces, _, err := decode(appendRecord([]byte(magic+version), []Update{put(key, string(value))}))
		if got, ok := spaces["s"][key]; err != nil || !ok || string(got) != string(value) {
			t.Fatalf("%q = %q came back as %q, %v", key, value, got, err)
		}
	})
}
