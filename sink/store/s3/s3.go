// Package s3 publishes files to Amazon S3 and compatible services: s3a://.
//
// An object cannot be renamed, but the parts of a multipart upload are invisible
// until it is completed. So Upload sends the parts to the final key and returns
// the upload's ID, and Commit completes it.
package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"millrace/internal/fsys"
	"millrace/sink/store"
	"millrace/sink/store/hadoopconf"
)

func init() {
	store.Register("s3a", open)
	store.Declare("s3a", options...)
}

type bucket struct {
	name        string
	disk        fsys.FS
	client      *minio.Core
	transport   *http.Transport
	identity    *identity
	credentials *credentials.Credentials // caches what identity found
	create      minio.PutObjectOptions
	partSize    int64
	page        int // entries in one reply to a listing
}

func open(name string, settings store.Settings) (store.Store, error) {
	if err := s3utils.CheckValidBucketName(name); err != nil || strings.Contains(name, ":") {
		return nil, fmt.Errorf("%q is not a bucket's name; write s3a://BUCKET/path, and put the host in %sendpoint", name, prefix)
	}
	site, err := hadoopconf.Load()
	if err != nil {
		return nil, err
	}
	ls := newLayers(name, settings.Keys, site)
	endpoint, err := ls.endpoint()
	if err != nil {
		return nil, err
	}
	b := &bucket{name: name, disk: settings.Disk, page: 1000}
	var faults [5]error
	var addressing minio.BucketLookupType
	addressing, faults[0] = ls.addressing(name, endpoint)
	b.partSize, faults[1] = ls.partSize()
	b.create, faults[2] = ls.creation()
	b.identity, faults[3] = newIdentity(ls)
	b.transport, faults[4] = newTransport(cmp.Or(settings.CallTimeout, 30*time.Second))
	if err := errors.Join(append(faults[:], ls.refuseUnsupported())...); err != nil {
		return nil, err
	}
	b.credentials = credentials.New(b.identity)
	b.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: b.credentials, Secure: endpoint.Scheme == "https", Region: ls.region(), BucketLookup: addressing, Transport: b.transport,
		// One try. A second one in the library could begin a second upload, and no error would tell the caller to sweep.
		MaxRetries: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint: %w", err)
	}
	b.client.SetS3EnableDualstack(false) // a VPC's endpoint may serve only the plain name
	return b, nil
}

func (b *bucket) Close() error {
	b.transport.CloseIdleConnections()
	return nil
}

func keyOf(path string) string { return strings.TrimPrefix(path, "/") }
