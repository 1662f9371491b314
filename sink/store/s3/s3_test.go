package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"

	"millrace/internal/fsys"
	"millrace/sink/store"
	"millrace/sink/store/hadoopconf"
	"millrace/sink/store/storetest"
	"millrace/testbed/rig"
)

// TestMain shuts every way to a real service or to the machine's own credentials.
func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_CONFIG_FILE": os.DevNull} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

func sinkKeys(pairs ...string) map[string]string {
	keys := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		keys[prefix+key] = value
	}
	return keys
}

func tryOpen(t *testing.T, name string, keys ...string) (store.Store, error) {
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	return open(name, store.Settings{Disk: fsys.OS{}, Keys: sinkKeys(keys...)})
}

func mustOpen(t *testing.T, name string, keys ...string) *bucket {
	t.Helper()
	s, err := tryOpen(t, name, keys...)
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, s.Close()) })
	return s.(*bucket)
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v, want an error with %q and no secret", err, words)
	}
}

// script is a service that gives its replies in turn. Each is a status, a blank and a body.
type script struct {
	mu       sync.Mutex
	replies  []string
	requests []*http.Request
	bodies   []string
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := "500 unexpected"
	if len(s.requests) < len(s.replies) {
		reply = s.replies[len(s.requests)]
	}
	s.requests, s.bodies = append(s.requests, r), append(s.bodies, string(body))
	var status int
	_, _ = fmt.Sscan(reply, &status)
	w.Header().Set("Last-Modified", "Wed, 06 Mar 2024 00:00:00 GMT")
	w.Header().Set("Content-Length", fmt.Sprint(len(reply[4:])))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply[4:])
}

var staticKeys = []string{"access.key=hush-id", "secret.key=hush-secret", "session.token=hush-token"}

func scripted(t *testing.T, keys []string, replies ...string) (*bucket, *script) {
	s := &script{replies: replies}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return mustOpen(t, "logs", append([]string{"endpoint=" + server.URL, "endpoint.region=here"}, keys...)...), s
}

func refusal(status int, code string) string {
	return fmt.Sprintf("%d <Error><Code>%s</Code><Message>about hush-id\nand hush-token</Message></Error>", status, code)
}

func partsPage(number int, more bool) string {
	return fmt.Sprintf("200 <ListPartsResult><IsTruncated>%t</IsTruncated><NextPartNumberMarker>%d</NextPartNumberMarker>"+
		"<Part><PartNumber>%[2]d</PartNumber><ETag>tag-%[2]d</ETag><Size>2</Size></Part></ListPartsResult>", more, number)
}

const (
	absent    = "404 "
	present   = "200 four"
	begun     = "200 <InitiateMultipartUploadResult><UploadId>id</UploadId></InitiateMultipartUploadResult>"
	completed = "200 <CompleteMultipartUploadResult><Bucket>logs</Bucket></CompleteMultipartUploadResult>"
)

func TestCommit(t *testing.T) {
	first, last, gone := partsPage(1, true), partsPage(2, false), refusal(404, "NoSuchUpload")
	for name, c := range map[string]struct {
		replies []string
		want    string
	}{
		"two pages of parts":           {[]string{absent, first, last, completed}, ""},
		"an error inside a 200":        {[]string{absent, first, last, refusal(200, "InternalError")}, "InternalError"},
		"completed before the listing": {[]string{absent, gone, present}, ""},
		"completed after the listing":  {[]string{absent, first, last, gone, present}, ""},
		"aborted by a lifecycle rule":  {[]string{absent, gone, absent}, store.ErrGone.Error()},
		"a part is missing":            {[]string{absent, last, absent}, store.ErrGone.Error()},
		"a proxy's 404":                {[]string{absent, absent}, "check fs.s3a.endpoint"},
		"no bucket":                    {[]string{absent, refusal(404, "NoSuchBucket")}, "create the bucket"},
		"a listing without end":        {[]string{absent, first, first}, errEndlessListing.Error()},
		"no right to look":             {[]string{"403 "}, "s3:ListBucket"},
	} {
		t.Run(name, func(t *testing.T) {
			b, s := scripted(t, staticKeys, c.replies...)
			err := b.Commit(t.Context(), store.File{Dir: "/day", Name: "events", Size: 4}, "id")
			if c.want == "" {
				rig.Must(t, err)
			} else {
				wantError(t, err, c.want)
			}
			if len(s.requests) != len(c.replies) {
				t.Errorf("%d requests, want %d", len(s.requests), len(c.replies))
			}
			if at := slices.Index(c.replies, completed); at >= 0 && strings.Count(s.bodies[at], "tag-") != 2 {
				t.Errorf("completed with %s", s.bodies[at])
			}
		})
	}
}

func TestSweepPagesAndSparesOthers(t *testing.T) {
	page := func(more bool, uploads ...string) string {
		text := fmt.Sprintf("200 <ListMultipartUploadsResult><IsTruncated>%t</IsTruncated><NextKeyMarker>k</NextKeyMarker><NextUploadIdMarker>i</NextUploadIdMarker>", more)
		for pair := range slices.Chunk(uploads, 2) {
			text += fmt.Sprintf("<Upload><Key>%s</Key><UploadId>%s</UploadId></Upload>", pair[0], pair[1])
		}
		return text + "</ListMultipartUploadsResult>"
	}
	b, s := scripted(t, staticKeys, page(true, "day/a", "one", "day/a", "keep"), page(false, "day/a", "two", "day/ab", "theirs"), "204 ", refusal(404, "NoSuchUpload"))
	rig.Must(t, b.Sweep(t.Context(), store.File{Dir: "/day", Name: "a"}, "keep"))
	var got []string
	for _, r := range s.requests[1:] {
		got = append(got, r.Method+" "+cmp.Or(r.URL.Query().Get("upload-id-marker"), r.URL.Query().Get("uploadId")))
	}
	if want := []string{"GET i", "DELETE one", "DELETE two"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFailedUploadIsAborted(t *testing.T) {
	keys := append([]string{"encryption.algorithm=SSE-KMS", "encryption.key=alias/logs", "acl.default=BucketOwnerFullControl"}, staticKeys...)
	b, s := scripted(t, keys, begun, refusal(503, "SlowDown"), "204 ")
	_, err := b.Upload(t.Context(), storetest.Stage(t, "/day", "events", 10))
	wantError(t, err, "roll files less often")
	if len(s.requests) != 3 || s.requests[2].Method != http.MethodDelete || s.requests[1].Header.Get("Content-Md5") == "" {
		t.Fatalf("requests: %v", s.requests)
	}
	for name, want := range map[string]string{"X-Amz-Acl": "bucket-owner-full-control", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id": "alias/logs", "X-Amz-Security-Token": "hush-token"} {
		if got := s.requests[0].Header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestCredentialsFromAWSSettings(t *testing.T) {
	b, s := scripted(t, nil, refusal(400, "ExpiredToken"), "204 ")
	if err := b.Delete(t.Context(), "/a"); !errors.Is(err, errNoCredentials) || len(s.requests) > 0 {
		t.Fatalf("got %v after %d requests, want no anonymous request", err, len(s.requests))
	}
	file := filepath.Join(t.TempDir(), "credentials")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	b, s = scripted(t, nil, refusal(400, "ExpiredToken"), "204 ")
	for i, id := range []string{"hush-id", "renewed"} {
		rig.Write(t, file, "[default]\naws_secret_access_key=hush-token\naws_access_key_id="+id)
		if err := b.Delete(t.Context(), "/a"); i == 0 {
			wantError(t, err, "renew the temporary credentials")
		}
		if got := s.requests[i].Header.Get("Authorization"); !strings.Contains(got, "Credential="+id+"/") {
			t.Errorf("signed as %s, want %s", got, id)
		}
	}
}

func TestPrecedence(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:4")
	site := hadoopconf.Conf{prefix + "endpoint": "127.0.0.1:3", prefix + "bucket.logs.endpoint": "http://127.0.0.1:2/"}
	for want, ls := range map[string]layers{
		"http://127.0.0.1:1":  newLayers("logs", sinkKeys("endpoint=127.0.0.1:1", "connection.ssl.enabled=false"), site),
		"http://127.0.0.1:2":  newLayers("logs", nil, site),
		"https://127.0.0.1:3": newLayers("other", nil, site),
		"http://127.0.0.1:4":  newLayers("logs", nil, nil),
	} {
		if got, err := ls.endpoint(); err != nil || got.String() != want {
			t.Errorf("got %v, %v, want %s", got, err, want)
		}
	}
}

func TestAddressing(t *testing.T) {
	for _, c := range []struct {
		bucket, endpoint, inPath string
		want                     minio.BucketLookupType
	}{
		{"logs", "s3.test", "", minio.BucketLookupDNS},
		{"logs", "s3.test", "true", minio.BucketLookupPath},
		{"my.logs", "s3.test", "", minio.BucketLookupPath},
		{"logs", "[::1]:9000", "", minio.BucketLookupPath},
	} {
		ls := newLayers(c.bucket, sinkKeys("endpoint="+c.endpoint, "path.style.access="+c.inPath), nil)
		endpoint, err := ls.endpoint()
		rig.Must(t, err)
		if got, err := ls.addressing(c.bucket, endpoint); err != nil || got != c.want {
			t.Errorf("%v: got %v, %v", c, got, err)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for key, want := range map[string]string{
		"endpoint=http://me:hush@127.0.0.1": "without user and path",
		"endpoint=ftp://127.0.0.1":          "without user and path",
		"multipart.size=1M":                 "from 5M to 5G",
		"path.style.access=yes":             "true, false",
		"encryption.algorithm=SSE-C":        "AES256 or SSE-KMS",
		"encryption.key=hush":               "only SSE-KMS",
		"acl.default=Everyone":              "bucket-owner-full-control",
		"secret.key=":                       "only a part",
		"assumed.role.arn=arn":              "not supported",
	} {
		_, err := tryOpen(t, "logs", slices.Concat([]string{"endpoint=127.0.0.1:1"}, staticKeys, []string{key})...)
		wantError(t, err, want)
	}
	_, err := tryOpen(t, "host:9000")
	wantError(t, err, "put the host in fs.s3a.endpoint")
}
