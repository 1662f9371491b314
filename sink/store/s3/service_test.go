//go:build testbed

package s3

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"millrace/component"
	"millrace/sink/store"
	"millrace/sink/store/storetest"
	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func onService(t *testing.T, keys ...string) (storetest.Target, *bed.Bucket) {
	service := bed.S3(t)
	b := mustOpen(t, service.Name, append([]string{"endpoint=" + service.Endpoint,
		"access.key=" + service.AccessKey, "secret.key=" + service.SecretKey, "multipart.size=5M"}, keys...)...)
	root := service.TempDir()
	return storetest.Target{Store: b, Root: root,
		Fetch:   func() string { return service.Download(root) },
		Pending: func() []string { return service.Pending(root) },
	}, service
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Target {
		s, _ := onService(t)
		return s
	})
}

func TestPartsAndPages(t *testing.T) {
	s, _ := onService(t, "encryption.algorithm=AES256")
	s.Store.(*bucket).page = 2
	var files []store.File
	for i, size := range []int{minPartSize, minPartSize + 1, 2*minPartSize + 7, 1, 2} {
		files = append(files, storetest.Stage(t, s.Root, fmt.Sprint(i), size))
		s.Publish(t, files[i])
	}
	for range 5 {
		_, err := s.Upload(t.Context(), files[4])
		rig.Must(t, err)
	}
	rig.Must(t, s.Sweep(t.Context(), files[4], ""))
	s.Expect(t, files...)
	if entries, err := s.List(t.Context(), s.Root); err != nil || len(entries) != len(files) {
		t.Errorf("listed %v, %v", entries, err)
	}
}

func TestWrongSecret(t *testing.T) {
	s, _ := onService(t, "secret.key=mistyped")
	if err := s.Probe(t.Context(), s.Root); !strings.Contains(component.Remedy(err), "check the") || strings.Contains(err.Error(), "mistyped") {
		t.Errorf("got %v, want advice and no secret", err)
	}
}

func TestUploadOutlivesTheGateway(t *testing.T) {
	s, service := onService(t)
	f := storetest.Stage(t, s.Root, "events", 1000)
	id, err := s.Upload(t.Context(), f)
	rig.Must(t, err)
	service.Freeze("gateway")
	impatient, _ := onService(t)
	transport, err := newTransport(200 * time.Millisecond)
	rig.Must(t, err)
	impatient.Store.(*bucket).transport.DialContext = transport.DialContext
	wantError(t, impatient.Commit(t.Context(), f, id), "hdfs.callTimeout")
	service.Kill("gateway")
	wantError(t, s.Commit(t.Context(), f, id), "service is running")
	service.Restore()
	rig.Must(t, s.Commit(t.Context(), f, id))
	s.Expect(t, f)
}
