// Package native publishes files over HDFS's own RPC and block protocols: hdfs://.
package native

import (
	"context"
	"errors"
	"io"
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

func (n *nameNode) List(ctx context.Context, dir string, visit func(string)) error {
	const page = 1000 // what a NameNode sends at once
	return n.call(ctx, func(c *hdfs.Client) error {
		reader, err := c.Open(dir)
		for err == nil {
			var names []string
			names, err = reader.Readdirnames(page)
			for _, name := range names {
				visit(name)
			}
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			return nil
		}
		return err
	})
}

func (n *nameNode) MakeDirs(ctx context.Context, dir string) error {
	return n.call(ctx, func(c *hdfs.Client) error { return c.MkdirAll(dir, n.cluster.Layout.DirMode()) })
}

func (n *nameNode) Rename(ctx context.Context, from, to string) error {
	return n.call(ctx, func(c *hdfs.Client) error { return c.Rename(from, to) })
}

func (n *nameNode) Remove(ctx context.Context, path string) error {
	return n.call(ctx, func(c *hdfs.Client) error { return c.Remove(path) })
}

func (n *nameNode) Touch(ctx context.Context, path string) error {
	return n.call(ctx, func(c *hdfs.Client) error { return c.Chtimes(path, time.Now(), time.Now()) })
}

func (n *nameNode) Close() { n.idle.close() }
