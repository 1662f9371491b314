package spooldir

import (
	"fmt"

	"millrace/conf"
	"millrace/event"
)

func declareBlob(o *conf.Options) deserializer {
	const key, largest = "deserializer.maxBlobLength", 1 << 30
	limit := min(o.Size(key, "100000000", "For BLOB: a larger file is rejected, and kept. At most 1GiB."), largest)
	return func(f *file, b *event.Batch) (next int64, err error) {
		switch {
		case !f.finished:
			return f.Offset, nil
		case f.size > limit:
			return f.passOver(b, 0, f.size, "too_large", fmt.Sprintf("the file has %d bytes and %s is %d", f.size, key, limit))
		}
		b.Add(0, int(f.size), 0) // all of it, even if it has grown since it was last sent
		return f.size, f.fill(b.Extend(int(f.size)), 0)
	}
}
