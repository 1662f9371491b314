//go:build testbed

package e2e

import (
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func TestParquetBooksOnS3(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, b *bed.Bucket, root string, book *rig.Book) {
		book.Check(b.Download(root))
		equal(t, "unfinished uploads", len(b.Pending(root)), 0)
	}
	t.Run("marker, audit and compact", func(t *testing.T) {
		t.Parallel()
		b, h := bed.S3(t), rig.New(t)
		root := b.TempDir()
		h.Root, h.Env = "s3a://"+b.Name+root, bed.S3Env(t.TempDir())
		compactUnderKills(t, h, completeBucket(t, h, rig.Parquet))
		check(t, b, root, &h.Book)
	})
	t.Run("parcels from Kafka", func(t *testing.T) {
		t.Parallel()
		b, k := bed.S3(t), newFakeKafka(t)
		root := b.TempDir()
		c := k.collector(rollFast, staticMember, rig.Parquet, "a1.sinks.k1.hdfs.path = s3a://"+b.Name+root+"/%Y-%m-%d")
		c.Env = bed.S3Env(t.TempDir())
		check(t, b, root, &k.killAroundCommits(c).Book)
		out, err := c.Run("audit", "-f", c.Config)
		rig.Must(t, err)
		rig.Contains(t, out, "with 1,000 events are as published")
	})
}
