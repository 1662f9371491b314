package s3

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"millrace/sink/store"
)

// How long the abort of a failed upload may take, even after its context has ended.
const cleanUpGrace = time.Second

func (b *bucket) Upload(ctx context.Context, f store.File) (string, error) {
	id, err := b.uploadFile(ctx, f)
	return id, b.explain(ctx, "upload", f.Path(), err)
}

func (b *bucket) uploadFile(ctx context.Context, f store.File) (string, error) {
	staged, err := f.Open(b.disk)
	if err != nil {
		return "", err
	}
	defer func() { _ = staged.Close() }()
	return b.upload(ctx, keyOf(f.Path()), staged, f.Size)
}

func (b *bucket) upload(ctx context.Context, key string, content io.ReaderAt, size int64) (string, error) {
	id, err := b.client.NewMultipartUpload(ctx, b.name, key, b.create)
	if err != nil {
		return "", err
	} else if id == "" {
		return "", errors.New("the service gave the upload no ID")
	}
	partSize := max(b.partSize, (size+maxParts-1)/maxParts)
	// Even an empty object has one part.
	for number, start := 1, int64(0); number == 1 || start < size; number, start = number+1, start+partSize {
		if err := b.sendPart(ctx, key, id, number, io.NewSectionReader(content, start, min(partSize, size-start))); err != nil {
			brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpGrace)
			_ = b.abort(brief, key, id) // Sweep finds it if this fails too
			cancel()
			return "", err
		}
	}
	return id, nil
}

// sendPart relies on Content-MD5, which is signed and which every service checks. Not all take chunked signatures.
func (b *bucket) sendPart(ctx context.Context, key, id string, number int, part *io.SectionReader) error {
	sum, err := contentMD5(part)
	if err == nil {
		_, err = b.client.PutObjectPart(ctx, b.name, key, id, number, part, part.Size(), minio.PutObjectPartOptions{Md5Base64: sum, DisableContentSha256: true})
	}
	return err
}

func contentMD5(content *io.SectionReader) (string, error) {
	sum := md5.New()
	_, err := io.CopyN(sum, io.NewSectionReader(content, 0, content.Size()), content.Size())
	return base64.StdEncoding.EncodeToString(sum.Sum(nil)), err
}

func (b *bucket) Commit(ctx context.Context, f store.File, id string) error {
	return b.explain(ctx, "publish", f.Path(), b.commit(ctx, f, id))
}

// commit never aborts: on some services that would take the data from under a completion that is still running.
func (b *bucket) commit(ctx context.Context, f store.File, id string) error {
	if err := b.published(ctx, f); !errors.Is(err, store.ErrGone) {
		return err
	}
	parts, size, err := b.parts(ctx, keyOf(f.Path()), id)
	whole := len(parts) > 0 && size == f.Size
	if err == nil && whole {
		_, err = b.client.CompleteMultipartUpload(ctx, b.name, keyOf(f.Path()), id, parts, minio.PutObjectOptions{})
	}
	if code(err) == minio.NoSuchUpload || err == nil && !whole {
		return b.published(ctx, f) // a completion whose reply was lost may have run since the first look
	}
	return err
}

// published returns nil if f is in place, and ErrGone if nothing is.
func (b *bucket) published(ctx context.Context, f store.File) error {
	switch info, err := b.client.StatObject(ctx, b.name, keyOf(f.Path()), minio.StatObjectOptions{}); {
	case code(err) == minio.NoSuchKey:
		return store.ErrGone
	case err != nil:
		return err
	case info.Size != f.Size:
		return store.ErrTaken
	}
	return nil
}

// parts can trust the listing, because each part was sent once and acknowledged before the ID was handed out.
func (b *bucket) parts(ctx context.Context, key, id string) (parts []minio.CompletePart, size int64, err error) {
	for after := 0; ; {
		page, err := b.client.ListObjectParts(ctx, b.name, key, id, after, b.page)
		if err != nil {
			return nil, 0, err
		}
		for _, part := range page.ObjectParts {
			if part.PartNumber > after { // SeaweedFS repeats the last part of the page before
				parts, size = append(parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag}), size+part.Size
			}
		}
		if !page.IsTruncated {
			return parts, size, nil
		} else if page.NextPartNumberMarker <= after {
			return nil, 0, errEndlessListing
		}
		after = page.NextPartNumberMarker
	}
}

var errEndlessListing = errors.New("the service cut a listing short and did not say where it goes on")

// Sweep aborts only uploads to f's own key, which no other writer chooses.
func (b *bucket) Sweep(ctx context.Context, f store.File, keep string) error {
	stale, err := b.uploads(ctx, keyOf(f.Path()))
	for i := 0; i < len(stale) && err == nil; i++ {
		if stale[i] != keep {
			err = b.abort(ctx, keyOf(f.Path()), stale[i])
		}
	}
	return b.explain(ctx, "clear up after", f.Path(), err)
}

func (b *bucket) uploads(ctx context.Context, key string) (ids []string, err error) {
	for afterKey, afterID := "", ""; ; {
		page, err := b.client.ListMultipartUploads(ctx, b.name, key, afterKey, afterID, "", b.page)
		if code(err) == minio.NoSuchUpload { // some services' way to say none
			return ids, nil
		} else if err != nil {
			return nil, err
		}
		for _, upload := range page.Uploads {
			if upload.Key == key { // the listing also has longer keys
				ids = append(ids, upload.UploadID)
			}
		}
		if !page.IsTruncated {
			return ids, nil
		} else if page.NextKeyMarker == afterKey && page.NextUploadIDMarker == afterID {
			return nil, errEndlessListing
		}
		afterKey, afterID = page.NextKeyMarker, page.NextUploadIDMarker
	}
}

func (b *bucket) abort(ctx context.Context, key, id string) error {
	if err := b.client.AbortMultipartUpload(ctx, b.name, key, id); code(err) != minio.NoSuchUpload {
		return err
	}
	return nil
}

func (b *bucket) Probe(ctx context.Context, dir string) error {
	return b.explain(ctx, "write under", dir, b.probe(ctx, store.File{Dir: dir, Name: store.ProbeName()}))
}

// probe makes each call that a publication needs, short of completing the upload.
func (b *bucket) probe(ctx context.Context, f store.File) error {
	key := keyOf(f.Path())
	id, err := b.upload(ctx, key, strings.NewReader("\n"), 1)
	if err != nil {
		return err
	}
	if _, _, err = b.parts(ctx, key, id); err != nil {
		err = fmt.Errorf("list an upload's parts: %w", err)
	} else if _, err = b.uploads(ctx, key); err != nil {
		err = fmt.Errorf("list uploads: %w", err)
	} else if err = b.published(ctx, f); errors.Is(err, store.ErrGone) {
		err = nil
	}
	if removal := b.abort(ctx, key, id); err == nil {
		return removal
	}
	return err
}
