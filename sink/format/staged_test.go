package format_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"millrace/component"
	"millrace/component/componenttest"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/sink"
	"millrace/sink/bucket"
	"millrace/sink/format"
	"millrace/sink/internal/sinktest"
	"millrace/sink/staging"
	"millrace/sink/store"
	_ "millrace/sink/store/local"
	"millrace/testbed/formats"
	"millrace/testbed/rig"
)

// stage runs a format on the staging writer, one agent's life after another.
type stage struct {
	t     *testing.T
	disk  *memfs.FS
	state component.State
}

func newStage(t *testing.T, seed uint64) stage {
	return stage{t, memfs.New(rand.New(rand.NewPCG(seed, 0))), new(componenttest.State)}
}

// live recovers, then writes each batch and makes a checkpoint of it. The last one seals the files.
func (s stage) live(disk fsys.FS, f format.Format, checkpointed func(*event.Batch), batches ...*event.Batch) error {
	ctx := s.t.Context()
	out := staging.New(staging.Config{
		Endpoint: "file://", Root: "/out", Format: f, Suffix: f.Extension, MaxOpenFiles: 10,
		Router: bucket.NewRouter(bucket.Template{}, bucket.Template{}, time.UTC, bucket.Rounding{}),
	})
	publish := func(tasks []sink.Task, err error) error {
		for _, task := range tasks {
			if err == nil {
				err = task.Run(ctx)
			}
		}
		return err
	}
	env := componenttest.Env(s.t)
	env.Disk, env.State, env.Dir = disk, s.state, "/state"
	err := errors.Join(out.Open(env), publish(out.Recover(ctx)))
	for i := 0; i < len(batches) && err == nil; i++ {
		var changes []event.Change
		if err = out.Write(ctx, batches[i]); err == nil {
			changes, err = out.Prepare(ctx, i == len(batches)-1)
		}
		if err == nil {
			checkpointed(batches[i])
			err = errors.Join(s.state.Commit(changes...), publish(out.Commit(ctx)))
		}
	}
	return err
}

// published returns each published file's content, by name.
func (s stage) published() map[string][]byte {
	files := map[string][]byte{}
	names, _ := s.disk.List("/out")
	for _, name := range names {
		files[name], _ = fsys.ReadFile(s.disk, "/out/"+name)
	}
	return files
}

func TestPowerCutAtEveryStepThenAnotherFormat(t *testing.T) {
	for _, f := range []format.Format{
		format.Compressed(format.Text(true), codec(t, "lzop")), format.Compressed(format.Text(true), codec(t, "bzip2")),
		format.SequenceFile(false, codec(t, "snappy")), format.AvroEvents("deflate"),
	} {
		for cutAt, cut := 1, true; cut; cutAt++ {
			s := newStage(t, uint64(cutAt))
			var want, got []string
			dying := func(steps int) fsys.FS {
				return s.disk.View(func(memfs.Op) error {
					if steps--; steps < 0 {
						return memfs.ErrKilled
					}
					return nil
				})
			}
			cut = s.live(dying(cutAt), f, func(b *event.Batch) { want = append(want, string(b.Body(&b.Events[0]))) },
				sinktest.Batch("one"), sinktest.Batch("two"), sinktest.Batch("three")) != nil
			s.disk.CutPower()
			_ = s.live(dying(cutAt*7%30), format.Text(true), nil) // recovery may be cut short too
			s.disk.CutPower()
			if err := s.live(s.disk, format.Text(true), nil); err != nil {
				t.Fatalf("%s, cut at step %d: %v", f.Name, cutAt, err)
			}
			for name, data := range s.published() {
				bodies, err := formats.Bodies(name, data)
				if err != nil || name[0] == '.' {
					t.Fatalf("%s, cut at step %d: %s: %v", f.Name, cutAt, name, err)
				}
				for _, body := range bodies {
					got = append(got, string(body))
				}
			}
			if left, _ := s.disk.List("/state/staging"); !slices.Equal(got, want) || len(left) > 0 {
				t.Fatalf("%s, cut at step %d: published %q of %q, and left %q", f.Name, cutAt, got, want, left)
			}
		}
	}
}

func TestEventsWithNoBytesMakeNoFile(t *testing.T) {
	s := newStage(t, 1)
	err := s.live(s.disk, format.Compressed(format.Text(false), codec(t, "lzop")), func(*event.Batch) {}, sinktest.Batch("", ""))
	if files := s.published(); err != nil || len(files) > 0 {
		t.Errorf("got %q, %v", files, err)
	}
}

func TestAvroSchemas(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path != "/line.avsc" {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprint(w, formats.LineSchema)
	}))
	defer server.Close()
	s := newStage(t, 1)
	rig.Must(t, fsys.WriteAt(s.disk, "/line.avsc", []byte(formats.LineSchema), 0))
	avro := func(defaultURL string) format.Format {
		return format.AvroBodies("null", &format.Schemas{DefaultURL: defaultURL, Home: format.Home{Endpoint: "file://", Settings: store.Settings{Disk: s.disk}}})
	}

	var b event.Batch
	var want []string
	add := func(body, header, value, reason string) {
		if e := b.Append([]byte(body), 0); header != "" {
			b.SetHeader(e, "flume.avro.schema."+header, []byte(value))
		}
		if reason != "" {
			want = append(want, reason)
		}
	}
	for range 2 {
		add("\x02a", "url", server.URL+"/line.avsc", "")
		add("\x02a", "url", server.URL+"/absent.avsc", "no_schema")
		add("\x02b", "url", "file:/line.avsc", "")
		add("\x02b", "url", "file:///absent.avsc", "no_schema")
		add("", "literal", `"null"`, "")
		add("\x02c", "literal", formats.LineSchema, "")
		add("\x04c", "literal", formats.LineSchema, "not_avro")
		add("\x02d", "literal", `{`, "no_schema")
		add("\x02e", "", "", "no_schema")
	}
	rig.Must(t, s.live(s.disk, avro(""), func(*event.Batch) {}, &b))
	var reasons, contents []string
	for _, r := range b.Rejects {
		reasons = append(reasons, r.Reason)
	}
	for name, data := range s.published() {
		if bodies, err := formats.Bodies(name, data); err == nil {
			contents = append(contents, fmt.Sprintf("%q", bodies))
		} else if !strings.Contains(string(data), `"null"`) || !strings.Contains(string(data), "\x04\x00") { // two values in no bytes
			t.Errorf("%q: %v", data, err)
		}
	}
	if !slices.Equal(reasons, want) || len(s.published()) != 2 || requests.Load() != 2 ||
		!slices.Equal(contents, []string{`["\x02a" "\x02b" "\x02c" "\x02a" "\x02b" "\x02c"]`}) {
		t.Errorf("rejected %q, published %s in %d files, after %d requests", reasons, contents, len(s.published()), requests.Load())
	}

	waiting := sinktest.Batch("\x02a")
	if err := s.live(s.disk, avro(server.URL+"/absent.avsc"), nil, waiting); err == nil || len(waiting.Rejects) > 0 {
		t.Errorf("a configured schema that is missing must be waited for: %v, %v", err, waiting.Rejects)
	}
}
