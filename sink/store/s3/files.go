package s3

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"millrace/sink/store"
)

func (b *bucket) List(ctx context.Context, dir string) (entries []store.Entry, err error) {
	below := keyOf(strings.TrimSuffix(dir, "/") + "/")
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: below, MaxKeys: b.page}) {
		if object.Err != nil {
			return nil, b.explain(ctx, "list", dir, object.Err)
		}
		// Hadoop marks a directory with an empty object that has the directory's name.
		if name, isDir := strings.CutSuffix(strings.TrimPrefix(object.Key, below), "/"); name != "" {
			entries = append(entries, store.Entry{Name: name, Size: object.Size, IsDir: isDir})
		}
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, b.explain(ctx, "list", dir, ctx.Err()) // the library ends a cancelled listing as if it were whole
}

func (b *bucket) Get(ctx context.Context, path string) (io.ReadCloser, error) {
	body, _, _, err := b.client.GetObject(ctx, b.name, keyOf(path), minio.GetObjectOptions{})
	if code(err) == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return body, b.explain(ctx, "read", path, err)
}

func (b *bucket) Put(ctx context.Context, path string, data []byte, _ store.File) error {
	content := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	create := b.create
	create.DisableContentSha256 = true
	sum, err := contentMD5(content)
	if err == nil {
		_, err = b.client.PutObject(ctx, b.name, keyOf(path), content, content.Size(), sum, "", create)
	}
	return b.explain(ctx, "write", path, err)
}

func (b *bucket) Delete(ctx context.Context, path string) error {
	err := b.client.RemoveObject(ctx, b.name, keyOf(path), minio.RemoveObjectOptions{})
	if code(err) == minio.NoSuchKey {
		return nil
	}
	return b.explain(ctx, "delete", path, err)
}
