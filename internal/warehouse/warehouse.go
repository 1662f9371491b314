// Package warehouse looks at published data, and at the books that its writers keep.
package warehouse

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"

	"millrace/component"
	"millrace/sink/catalog"
	"millrace/sink/store"
)

// Warehouse is a root that has books.
type Warehouse struct {
	catalog.Root
	Store store.Store
}

// Find returns the root that place is or lies in, and the rest of place.
func Find(ctx context.Context, st store.Store, place string) (w Warehouse, below string, err error) {
	for root := path.Clean(place); ; root, below = path.Dir(root), path.Join(path.Base(root), below) {
		w = Warehouse{catalog.Root{Files: st, Path: root}.By("operator"), st}
		if books, err := st.List(ctx, w.Book()); errors.Is(err, syscall.ENOTDIR) {
			return w, "", component.WithRemedy(fmt.Errorf("%s is not a folder", place), "name a root or a bucket, or pass a configuration with -f")
		} else if err != nil || len(books) > 0 {
			return w, below, err
		}
		if root == "/" {
			return w, "", component.WithRemedy(fmt.Errorf("there is no %s folder at or above %s", catalog.Folder, place),
				"check the path; a sink keeps these books once it runs with hdfs.successMarker = true")
		}
	}
}

// folder is what one bucket's listing shows.
type folder struct {
	files  map[string]int64 // the visible ones, and their sizes
	marked bool
	below  []string
}

func (w Warehouse) list(ctx context.Context, dir string) (f folder, err error) {
	entries, err := w.Files.List(ctx, path.Join(w.Path, dir))
	f.files = map[string]int64{}
	for _, entry := range entries {
		switch name := entry.Name; {
		case name == catalog.Marker:
			f.marked = true
		case name[0] == '.' || name == catalog.Folder:
		case entry.IsDir:
			f.below = append(f.below, path.Join(dir, name))
		case name[0] != '_':
			f.files[name] = entry.Size
		}
	}
	return f, err
}

// Buckets returns the folders at or under below that hold files or a marker, or did by the receipts.
func (w Warehouse) Buckets(ctx context.Context, below string) (dirs []string, err error) {
	receipts := Warehouse{Root: catalog.Root{Files: w.Files, Path: w.ReceiptsDir("")}}
	for _, tree := range []Warehouse{w, receipts} {
		for queue := []string{below}; len(queue) > 0; {
			f, err := tree.list(ctx, queue[0])
			if err != nil {
				return nil, err
			}
			if f.marked || len(f.files) > 0 {
				dirs = append(dirs, queue[0])
			}
			queue = append(queue[1:], f.below...)
		}
	}
	if len(dirs) == 0 && below != "" {
		return nil, fmt.Errorf("there is no bucket at or under %s", path.Join(w.Path, below))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs), nil
}
