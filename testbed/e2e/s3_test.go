//go:build testbed

package e2e

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

// onS3 returns a host that writes to a new place in the bucket, and a check of what has arrived there.
func onS3(t *testing.T, keys ...string) (*rig.Host, *bed.Bucket, func()) {
	b, h := bed.S3(t), rig.New(t)
	dir := b.TempDir()
	h.Root, h.Env = "s3a://"+b.Name+dir, bed.S3Env(t.TempDir())
	return h.Configure(job(keys...)...), b, func() {
		h.Check(b.Download(dir))
		equal(t, "unfinished uploads", strings.Join(b.Pending(dir), " "), "")
	}
}

func TestS3Kills(t *testing.T) {
	t.Parallel()
	h, _, check := onS3(t, rig.Parquet, "a1.sinks.k1.hdfs.rollCount = 300")
	killWhileWriting(t, h, 8)
	check()
}

func TestS3Outage(t *testing.T) {
	b := bed.S3(t)
	h, b, check := onS3(t, rig.Gzip, rollFast, "a1.sinks.k1.fs.s3a.access.key = "+b.AccessKey, "a1.sinks.k1.fs.s3a.secret.key = "+b.SecretKey)
	h.Env = append(h.Env, "AWS_SECRET_ACCESS_KEY=outranked")
	said, err := h.Run("check", "-f", h.Config, "--connect")
	rig.Must(t, err)
	d := h.Start()
	h.Log("app.log", 1000)
	d.AwaitPublished(1000)

	b.Kill("gateway")
	h.Log("app.log", 1000)
	d.AwaitLog("check fs.s3a.endpoint")
	d.Kill()
	said += d.Log()
	rig.Must(t, filepath.WalkDir(h.State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			said += rig.Read(t, path)
		}
		return err
	}))
	d = h.Start()
	h.Log("app.log", 1000)
	b.Restore()
	d.AwaitPublished(2000)
	d.Stop()
	check()
	equal(t, "the secret in a log or the state", strings.Contains(said+d.Log(), b.SecretKey), false)
}
