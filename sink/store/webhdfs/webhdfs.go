// Package webhdfs publishes files through HDFS's REST interface: webhdfs://
// and swebhdfs://. A DataNode does the writing with Hadoop's own client, so it
// serves erasure-coded directories and clusters with protected RPC.
package webhdfs

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"millrace/sink/store"
	"millrace/sink/store/internal/dfs"
)

func init() {
	store.Register("webhdfs", opener("webhdfs", "http"))
	store.Register("swebhdfs", opener("swebhdfs", "https"))
}

func opener(scheme, protocol string) store.Opener {
	return func(authority string, settings store.Settings) (store.Store, error) {
		cluster, err := dfs.Describe(scheme, authority, settings)
		if err != nil {
			return nil, err
		}
		return cluster.Store(func(address string) dfs.NameNode {
			return &nameNode{cluster, protocol, address, &http.Transport{
				IdleConnTimeout:     2 * time.Second,
				TLSHandshakeTimeout: cluster.CallTimeout, // a dial outlives the request that began it
				WriteBufferSize:     64 << 10,
			}}
		}), nil
	}
}

type nameNode struct {
	cluster           *dfs.Cluster
	protocol, address string
	transport         *http.Transport
}

type fileStatus struct {
	PathSuffix, Type string
	Length           int64
}

func (n *nameNode) Stat(ctx context.Context, path string) (dfs.Info, error) {
	var body struct{ FileStatus fileStatus }
	err := n.call(ctx, http.MethodGet, path, url.Values{"op": {"GETFILESTATUS"}}, func(reply *http.Response) error {
		return json.NewDecoder(reply.Body).Decode(&body)
	})
	return dfs.Info{Size: body.FileStatus.Length, IsDir: body.FileStatus.Type == "DIRECTORY"}, err
}

// List decodes one entry at a time, because a bucket may hold a million.
func (n *nameNode) List(ctx context.Context, dir string, visit func(store.Entry)) error {
	return n.call(ctx, http.MethodGet, dir, url.Values{"op": {"LISTSTATUS"}}, func(reply *http.Response) error {
		decoder := json.NewDecoder(reply.Body)
		for { // {"FileStatuses":{"FileStatus":[
			if token, err := decoder.Token(); err != nil {
				return err
			} else if token == json.Delim('[') {
				break
			}
		}
		for decoder.More() {
			var entry fileStatus
			if err := decoder.Decode(&entry); err != nil {
				return err
			}
			visit(store.Entry{Name: entry.PathSuffix, Size: entry.Length, IsDir: entry.Type == "DIRECTORY"})
		}
		_, err := decoder.Token() // a listing that was cut off has no closing bracket
		return err
	})
}

func (n *nameNode) MakeDirs(ctx context.Context, dir string) error {
	return n.call(ctx, http.MethodPut, dir, url.Values{
		"op":                 {"MKDIRS"},
		"permission":         {octal(n.cluster.Layout.DirMode())},
		"unmaskedpermission": {"777"}, // applies under a default ACL
	}, nil)
}

// Rename names an option, because without one every failure is a bare "false".
func (n *nameNode) Rename(ctx context.Context, from, to string) error {
	return n.call(ctx, http.MethodPut, from, url.Values{"op": {"RENAME"}, "destination": {to}, "renameoptions": {"OVERWRITE"}}, nil)
}

func (n *nameNode) Touch(ctx context.Context, path string) error {
	now := strconv.FormatInt(time.Now().UnixMilli(), 10)
	return n.call(ctx, http.MethodPut, path, url.Values{"op": {"SETTIMES"}, "modificationtime": {now}}, nil)
}

func (n *nameNode) Close() { n.transport.CloseIdleConnections() }

func octal(mode fs.FileMode) string { return fmt.Sprintf("%o", uint32(mode)) }
