package bed

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

// Bucket is a bucket in a real S3 service, whose daemons are storage and gateway.
// Its methods use rclone, and take paths within the bucket.
type Bucket struct {
	*Service
	Name, Endpoint       string
	AccessKey, SecretKey string
}

// S3 returns the bucket.
func S3(t testing.TB) *Bucket {
	t.Helper()
	return &Bucket{Find(t, "s3"), os.Getenv("TESTBED_S3_BUCKET"), os.Getenv("TESTBED_S3"), os.Getenv("TESTBED_S3_ACCESS_KEY"), os.Getenv("TESTBED_S3_SECRET_KEY")}
}

// S3Env is the environment that leads a process to the testbed's S3 service and to nothing else.
// emptyDir takes the place of Hadoop's configuration.
func S3Env(emptyDir string) []string {
	return []string{
		"AWS_ENDPOINT_URL_S3=" + os.Getenv("TESTBED_S3"), "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true", "HADOOP_CONF_DIR=" + emptyDir,
		"AWS_ACCESS_KEY_ID=" + os.Getenv("TESTBED_S3_ACCESS_KEY"), "AWS_SECRET_ACCESS_KEY=" + os.Getenv("TESTBED_S3_SECRET_KEY"), "AWS_SESSION_TOKEN=",
	}
}

// TempDir returns a path that nothing is under.
func (b *Bucket) TempDir() string { return "/test-" + strings.ToLower(rand.Text()[:8]) }

// Download copies the objects under dir, and returns the local copy's path.
func (b *Bucket) Download(dir string) string {
	b.t.Helper()
	local := b.t.TempDir()
	b.Ctl("rclone", "copy", "s3:"+b.Name+dir, local)
	return local
}

// Pending returns the unfinished uploads under dir, each as its directory, a slash and its ID.
func (b *Bucket) Pending(dir string) (uploads []string) {
	b.t.Helper()
	var listing map[string][]struct{ Key, UploadID string }
	rig.Must(b.t, json.Unmarshal([]byte(b.Ctl("rclone", "backend", "list-multipart-uploads", "s3:"+b.Name+dir)), &listing))
	for _, upload := range listing[b.Name] {
		uploads = append(uploads, path.Join("/", path.Dir(upload.Key), upload.UploadID))
	}
	return uploads
}
