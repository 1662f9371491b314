package cmd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"millrace/internal/warehouse"
	"millrace/sink/hdfs"
	"millrace/sink/store"
)

// placeFlags find published data.
type placeFlags struct{ configFlags }

func (f *placeFlags) register(c *cobra.Command) {
	f.configFlags.register(c)
	c.Long += `

The place is written as in hdfs.path, such as hdfs://namenode:8020/logs/2024-03-05
or ./out. With -f, the sink's credentials are used, and a place may be relative to its root.`
}

func (f *placeFlags) locate(place string) (store.Location, error) {
	var sinks []store.Location
	if f.file != "" {
		plan, err := f.load()
		if err != nil {
			return store.Location{}, err
		}
		sinks = plan.Locations()
	}
	if whole := strings.Contains(place, ":/") || strings.HasPrefix(place, "/") || strings.HasPrefix(place, "."); !whole {
		switch {
		case len(sinks) == 1:
			sinks[0].Path = path.Join(sinks[0].Path, place)
			return sinks[0], nil
		case f.file != "":
			return store.Location{}, fmt.Errorf("%s has %d roots; give the place as a URL", f.file, len(sinks))
		case place == "":
			return store.Location{}, errors.New("name a place, or pass -f FILE")
		}
		place = "./" + place
	}
	at, err := hdfs.Locate(place)
	for _, sink := range sinks {
		if sink.Endpoint == at.Endpoint {
			at.Settings = sink.Settings
		}
	}
	return at, err
}

// visit calls use with the root that the first of args is in, and the rest of that place.
func (f *placeFlags) visit(ctx context.Context, args []string, use func(w warehouse.Warehouse, below string) error) error {
	at, err := f.locate(append(args, "")[0])
	if err != nil {
		return err
	}
	st, err := store.Open(at.Endpoint, at.Settings)
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }() // every call to it has had its answer
	w, below, err := warehouse.Find(ctx, st, at.Path)
	if err != nil {
		return err
	}
	return use(w, below)
}

// eachBucket calls use for each bucket at or under the place.
func (f *placeFlags) eachBucket(ctx context.Context, args []string, use func(w warehouse.Warehouse, dir string) error) error {
	return f.visit(ctx, args, func(w warehouse.Warehouse, below string) error {
		dirs, err := w.Buckets(ctx, below)
		for i := 0; i < len(dirs) && err == nil; i++ {
			err = use(w, dirs[i])
		}
		return err
	})
}
