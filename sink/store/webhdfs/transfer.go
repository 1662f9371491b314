package webhdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"millrace/component"
	"millrace/sink/store/internal/dfs"
)

// send asks the NameNode for a DataNode, and sends the content there.
func (n *nameNode) send(ctx context.Context, path string, content *io.SectionReader) error {
	layout := n.cluster.Layout
	query := url.Values{
		"op":                 {"CREATE"},
		"createflag":         {"CREATE,SYNC_BLOCK"}, // fsync at the end of each block
		"createparent":       {"false"},
		"permission":         {octal(layout.FileMode())},
		"unmaskedpermission": {"666"},
	}
	if layout.Replication != 0 {
		query.Set("replication", strconv.Itoa(layout.Replication))
	}
	if layout.BlockSize != 0 {
		query.Set("blocksize", strconv.FormatInt(layout.BlockSize, 10))
	}
	var location string
	err := n.call(ctx, http.MethodPut, path, query, func(reply *http.Response) error {
		location = reply.Header.Get("Location")
		return nil
	})
	if err != nil {
		return err
	}
	return n.follow(ctx, http.MethodPut, location, content, io.Discard)
}

// Read asks the NameNode for a DataNode, and copies that one's reply.
func (n *nameNode) Read(ctx context.Context, path string, out io.Writer) error {
	var location string
	err := n.call(ctx, http.MethodGet, path, url.Values{"op": {"OPEN"}}, func(reply *http.Response) (err error) {
		if location = reply.Header.Get("Location"); reply.StatusCode == http.StatusOK {
			_, err = io.Copy(out, reply.Body)
		} else if location == "" {
			err = errNoDataNode
		}
		return err
	})
	if err != nil || location == "" {
		return err
	}
	return n.follow(ctx, http.MethodGet, location, nil, out)
}

var errNoDataNode = errors.New("the NameNode named no DataNode")

// follow sends content, which may be nil, to where the NameNode redirected a call, and copies the reply to out.
func (n *nameNode) follow(ctx context.Context, method, location string, content *io.SectionReader, out io.Writer) error {
	target, err := url.Parse(location)
	if err != nil || target.Host == "" {
		return errNoDataNode // err would quote the token
	}
	defer n.cancelToken(ctx, target.Query().Get("delegation"))
	if n.protocol == "https" && target.Scheme != "https" {
		return component.WithRemedy(fmt.Errorf("the NameNode named DataNode %s without TLS", target.Host),
			"set dfs.http.policy to HTTPS_ONLY on the DataNodes")
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return withoutURL(err)
	}
	expected := http.StatusOK
	if content != nil {
		request.Body, request.ContentLength, expected = io.NopCloser(content), content.Size(), http.StatusCreated
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	if target.Host == n.address { // an HttpFS gateway takes the data itself
		if err := n.authenticate(request); err != nil {
			return err
		}
	}
	reply, err := n.transport.RoundTrip(request)
	if dfs.IsLocal(err) {
		return err
	} else if err != nil {
		return advise(fmt.Errorf("%w: %s: %w", dfs.ErrDataNode, target.Host, err))
	}
	defer closeBody(reply)
	if reply.StatusCode != expected {
		err = refusal(reply)
	} else if _, err = io.Copy(out, reply.Body); err == nil {
		return nil
	}
	if e, ok := errors.AsType[*dfs.Exception](err); ok && !slices.Contains(passingFaults, e.Class) {
		return err
	}
	return fmt.Errorf("%w: %s: %w", dfs.ErrDataNode, target.Host, err)
}

// What a DataNode reports when its own connections fail, as they do after a NameNode's restart.
var passingFaults = []string{"IOException", "EOFException", "ConnectException", "SocketException", "SocketTimeoutException", "BlockMissingException"}

// cancelToken spares the NameNode from keeping, for a day, the delegation token
// that it issues with each redirect. If this fails, the token merely expires.
func (n *nameNode) cancelToken(ctx context.Context, token string) {
	if token != "" {
		_ = n.call(ctx, http.MethodPut, "/", url.Values{"op": {"CANCELDELEGATIONTOKEN"}, "token": {token}}, nil)
	}
}

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
