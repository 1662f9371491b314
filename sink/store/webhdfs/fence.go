package webhdfs

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"millrace/sink/store/internal/dfs"
)

// It is the DataNode that creates a file, and it may do so at any time after we have
// given the request up. So a hidden file is made inside a folder of its own, the fence,
// and then moved out. Once Remove has deleted the fence, a late request fails.
func fenceOf(name string) (fence string, fenced bool) {
	return strings.TrimSuffix(name, dfs.FenceSuffix) + dfs.FenceSuffix, path.Base(name)[0] == '.'
}

func (n *nameNode) Create(ctx context.Context, name string, content *io.SectionReader, _ bool) error {
	fence, fenced := fenceOf(name)
	if !fenced {
		return n.send(ctx, name, content)
	}
	if err := n.MakeDirs(ctx, fence); err != nil {
		return err
	}
	inside := path.Join(fence, ".content")
	if err := n.send(ctx, inside, content); err != nil {
		return err
	}
	if err := n.Rename(ctx, inside, name); err != nil {
		return err
	}
	return n.call(ctx, http.MethodDelete, fence, url.Values{"op": {"DELETE"}}, nil)
}

func (n *nameNode) Remove(ctx context.Context, name string) error {
	if fence, fenced := fenceOf(name); fenced {
		if err := n.call(ctx, http.MethodDelete, fence, url.Values{"op": {"DELETE"}, "recursive": {"true"}}, nil); err != nil {
			return err
		}
	}
	return n.call(ctx, http.MethodDelete, name, url.Values{"op": {"DELETE"}}, nil)
}
