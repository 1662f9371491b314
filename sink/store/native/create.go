package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"millrace/component"
	"millrace/sink/store/hadoopconf"
	"millrace/sink/store/internal/dfs"
)

const (
	packetSize     = 64 << 10 // the library's own; other sizes cost it a copy
	maxSingleBlock = 1 << 30
)

func (n *nameNode) Create(ctx context.Context, path string, content *io.SectionReader, retry bool) error {
	return n.call(ctx, func(c *hdfs.Client) error {
		defaults, err := c.ServerDefaults()
		if err != nil {
			return err
		}
		wanted := n.cluster.Layout
		wanted.Replication = cmp.Or(wanted.Replication, defaults.Replication)
		wanted.BlockSize = cmp.Or(wanted.BlockSize, defaults.BlockSize)
		layout := wanted
		if retry {
			layout = aroundDeadNode(wanted, content.Size())
		}
		if err := writeFile(ctx, c, path, content, layout); err != nil || layout.Replication == wanted.Replication {
			return err
		}
		return c.SetReplication(path, uint16(wanted.Replication))
	})
}

// aroundDeadNode returns a layout that has a chance of missing a dead DataNode.
// The library can neither exclude one nor drop it from a pipeline, so with
// three DataNodes and three replicas every write would fail. Hadoop's own
// client also carries on with two, and the NameNode adds the third later. As
// each block draws its DataNodes anew, the file gets as few as possible.
func aroundDeadNode(layout hadoopconf.Layout, size int64) hadoopconf.Layout {
	if layout.Replication > 2 {
		layout.Replication--
		blocks := (min(size, maxSingleBlock) + layout.BlockSize - 1) / layout.BlockSize
		layout.BlockSize *= max(blocks, 1)
	}
	return layout
}

func writeFile(ctx context.Context, c *hdfs.Client, path string, content *io.SectionReader, layout hadoopconf.Layout) error {
	file, err := createFile(ctx, c, path, layout)
	if err != nil {
		return err
	}
	if err = refuseErasureCoding(c, path); err == nil {
		err = writeBlocks(file, content, layout.BlockSize)
	}
	if err != nil {
		_ = file.Abandon() // ends the writer's goroutines; the caller removes the file
		return err
	}
	// The NameNode completes a file once a DataNode has reported its last block.
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		if err := file.Close(); !hdfs.IsErrReplicating(err) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// createFile does not wait beyond ctx. In an encryption zone the library also
// calls the key server, with no timeout and on a socket that we cannot close.
func createFile(ctx context.Context, c *hdfs.Client, path string, layout hadoopconf.Layout) (*hdfs.FileWriter, error) {
	var file *hdfs.FileWriter
	done := make(chan error, 1)
	go func() {
		var err error
		file, err = c.CreateFile(path, layout.Replication, layout.BlockSize, layout.FileMode())
		done <- err
	}()
	select {
	case err := <-done:
		return file, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// The library would write a striped file as if it were replicated.
func refuseErasureCoding(c *hdfs.Client, path string) error {
	info, err := c.Stat(path)
	if err != nil {
		return err
	}
	if policy := info.Sys().(*hdfs.FileStatus).GetEcPolicy(); policy != nil {
		return component.WithRemedy(fmt.Errorf("the directory is erasure-coded (policy %d), which hdfs:// cannot write", policy.GetId()),
			"write through WebHDFS: use webhdfs:// or swebhdfs:// in hdfs.path")
	}
	return nil
}

// writeBlocks syncs at the end of each block: Sync covers only the current
// block, and Close syncs nothing.
func writeBlocks(file *hdfs.FileWriter, content *io.SectionReader, blockSize int64) error {
	buffer := make([]byte, packetSize)
	for start := int64(0); start < content.Size(); start += blockSize {
		if _, err := io.CopyBuffer(file, io.NewSectionReader(content, start, blockSize), buffer); err != nil {
			return betweenBlocks(err)
		}
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// betweenBlocks marks a DataNode's late report of the previous block as worth
// another try, because the library does not wait for it.
func betweenBlocks(err error) error {
	if remote, ok := errors.AsType[remoteError](err); ok && strings.HasSuffix(remote.Exception(), ".NotReplicatedYetException") {
		return fmt.Errorf("%w: %w", dfs.ErrDataNode, dfs.NewException(remote.Exception(), remote.Message()))
	}
	return err
}
