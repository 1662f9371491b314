package catalog

import (
	"context"
	"errors"
	"path"
	"testing"
	"testing/synctest"
	"time"

	"millrace/sink/store"
	"millrace/testbed/rig"
)

// drafting is a shelf that shows each draft, and calls midway before it puts the draft in place.
type drafting struct {
	*shelf
	midway func(draft string) error
}

func (d drafting) Put(ctx context.Context, file string, data []byte, draft store.File) error {
	hidden := path.Join(draft.Dir, draft.NewHiddenName())
	if err := errors.Join(d.shelf.Put(ctx, hidden, data, draft), d.midway(hidden)); err != nil {
		return err
	}
	return errors.Join(d.Delete(ctx, hidden), d.shelf.Put(ctx, file, data, draft))
}

func TestOnlyAbandonedDraftsAreSwept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &shelf{dirs: map[string]map[string][]byte{}}
		files := &drafting{shelf: s}
		start := func(author string) Root { return Root{Files: files, Path: "/root"}.By(author) }
		write := func(r Root) {
			files.midway = func(string) error { return nil }
			rig.Must(t, r.Put(t.Context(), r.Book("receipts", "entry"), nil))
		}
		abandon := func(r Root) (left string) {
			files.midway = func(draft string) error { left = draft; return errors.New("cut off") }
			_ = r.Put(t.Context(), r.Book("receipts", "entry"), nil)
			return left
		}
		expect := func(draft string, there bool, when string) {
			t.Helper()
			if s.has(draft) != there {
				t.Errorf("%s, the draft exists: %t", when, !there)
			}
		}

		a, b := start("a"), start("b")
		left := abandon(a)
		write(b)
		expect(left, true, "after another author's write")
		write(a)
		expect(left, false, "after its author's next write")

		left = abandon(a)
		write(start("a"))
		expect(left, false, "after a restart")

		left = abandon(start("gone"))
		time.Sleep(draftLifetime)
		write(b)
		expect(left, false, "an hour later")

		files.midway = func(live string) error {
			abandon(a)
			write(a)
			expect(live, true, "while it is being written")
			return nil
		}
		rig.Must(t, a.Put(t.Context(), a.Book("slow"), nil))
	})
}
