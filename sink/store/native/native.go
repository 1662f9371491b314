// Package native publishes files over HDFS's own RPC and block protocols: hdfs://.
package native

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"millrace/component"
	"millrace/sink/store"
	"millrace/sink/store/internal/dfs"
)

func init() { store.Register("hdfs", open) }

const principalKey = "dfs.namenode.kerberos.principal"

// The client library would send its requests in clear and unsigned all the same.
var errProtectedRPC = component.WithRemedy(
	errors.New("the cluster asks for RPC integrity or privacy (hadoop.rpc.protection), which hdfs:// cannot provide"),
	"write through WebHDFS: use swebhdfs:// in hdfs.path")

func open(authority string, settings store.Settings) (store.Store, error) {
	cluster, err := dfs.Describe("hdfs", authority, settings)
	if err != nil {
		return nil, err
	}
	if cluster.Login != nil {
		if cluster.Conf.Get("hadoop.rpc.protection") != "" && !cluster.Conf.Is("hadoop.rpc.protection", "authentication") {
			return nil, errProtectedRPC
		}
		if cluster.Conf.Get(principalKey) == "" {
			return nil, component.WithRemedy(errors.New("the NameNode's Kerberos principal is unknown"),
				"set HADOOP_CONF_DIR to a directory whose hdfs-site.xml has "+principalKey)
		}
	}
	return cluster.Store(func(address string) dfs.NameNode {
		return &nameNode{cluster: cluster, address: address}
	}), nil
}

type nameNode struct {
	cluster *dfs.Cluster
	address string
	idle    pool
}

func (n *nameNode) Stat(ctx context.Context, path string) (info dfs.Info, err error) {
	err = n.call(ctx, func(c *hdfs.Client) error {
		status, err := c.Stat(path)
		if err == nil {
			info = dfs.Info{Size: status.Size(), IsDir: status.IsDir()}
		}
		return err
	})
	return info, err
}

func (n *nameNode) List(ctx context.Context, dir string, visit func(store.Entry)) error {
	const page = 1000 // what a NameNode sends at once
	return n.call(ctx, func(c *hdfs.Client) error {
		reader, err := c.Open(dir)
		for err == nil {
			var infos []fs.FileInfo
			infos, err = reader.Readdir(page)
			for _, info := range infos {
				visit(store.Entry{Name: info.Name(), Size: info.Size(), IsDir: info.IsDir()})
			}
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			return nil
		}
		return err
	})
}

func (n *nameNode) Read(ctx context.Context, path string, out io.Writer) error {
	return n.call(ctx, func(c *hdfs.Client) error {
		file, err := c.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		// The library asks for the length in one call and for the blocks in another, with the first read.
		content := bufio.NewReaderSize(file, packetSize)
		_, failure := content.Peek(1)
		if now, err := c.Stat(path); err != nil {
			return err
		} else if fileID(now) != fileID(file.Stat()) {
			failure = errors.New("the file was replaced while it was opened")
		}
		if failure == nil {
			_, failure = content.WriteTo(out)
		}
		if failure != nil && failure != io.EOF { //nolint:errorlint // as in List
			return fmt.Errorf("%w: %w", dfs.ErrDataNode, failure)
		}
		return nil
	})
}

func fileID(info fs.FileInfo) uint64 { return info.Sys().(*hdfs.FileStatus).GetFileId() }

func (n *nameNode) MakeDirs(ctx context.Context, dir string) error {
	return n.call(ctx, func(c *hdfs.Client) error { return c.MkdirAll(dir, n.cluster.Layout.DirMode()) })
}

func (n *nameNode) Rename(ctx context.Context, from, to string) error {
	return n.call(ctx, func(c *hdfs.Client) error { return c.Rename(from, to) })
}

func (n *nameNode) Remove(ctx context.Context, path string) error {
	if strings.HasSuffix(path, dfs.FenceSuffix) {
		return n.call(ctx, func(c *hdfs.Client) error { return c.RemoveAll(path) })
	}
	return n.call(ctx, func(c *hdfs.Client) error { return c.Remove(path) })
}

func (n *nameNode) Touch(ctx context.Context, path string) error {
	return n.call(ctx, func(c *hdfs.Client) error { return c.Chtimes(path, time.Now(), time.Now()) })
}

func (n *nameNode) Close() { n.idle.close() }
