package sql_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/source"
	"millrace/source/internal/sourcetest"
	"millrace/source/sql/sqltest"
	"millrace/testbed/rig"
)

// driver reads a table in memory. Its clock starts at midnight UTC on 2000-01-01.
type driver struct {
	*sourcetest.Agent
	t     *testing.T
	table *sqltest.Table
	mark  time.Time
}

func scenario(t *testing.T, name string, test func(*driver)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(&driver{Agent: sourcetest.New(t), t: t, table: sqltest.New("id BIGINT", "at DATETIME", "note TEXT")})
		})
	})
}

func (d *driver) tryStart(keys ...string) error {
	d.Stop()
	file := conf.Parse("test.conf", "r."+strings.Join(append([]string{"table = t", "timeZone = UTC"}, keys...), "\nr."))
	built := d.table.Source(file.Under("r"))
	if problems := file.Problems.AtLeast(conf.Error); len(problems) > 0 {
		return problems
	}
	return d.Run(built)
}

func (d *driver) start(keys ...string) { d.t.Helper(); rig.Must(d.t, d.tryStart(keys...)) }

func (d *driver) put(delay time.Duration, id int, at time.Time, note string) string {
	return d.table.Put(delay, strconv.Itoa(id), strconv.Quote(at.Format(time.DateTime)), strconv.Quote(note))
}

// poll reads what is due, as "TIME body". No event may be older than a watermark before it.
func (d *driver) poll() (events []string, err error) {
	for {
		var b event.Batch
		if err = d.Source.Read(context.Background(), &b); err != nil && !errors.Is(err, source.ErrIdle) && !errors.Is(err, io.EOF) {
			return events, err
		}
		for _, e := range b.Events {
			at := time.UnixMilli(e.Time).UTC()
			if events = append(events, at.Format("01-02T15:04 ")+string(b.Body(&e))); at.Before(d.mark) {
				d.t.Errorf("%s came after the watermark %v", events[len(events)-1], d.mark)
			}
		}
		d.Checkpoint(&b)
		if d.mark = d.Source.(source.Watermarker).Watermark().Time; err != nil {
			return events, nil
		}
	}
}

func (d *driver) expect(wait time.Duration, want ...string) {
	d.t.Helper()
	time.Sleep(wait)
	got, err := d.poll()
	if slices.Sort(got); err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		d.t.Errorf("at %v: error %v\n got %q\nwant %q", time.Now().UTC(), err, got, want)
	}
}

func (d *driver) expectMark(want string) {
	d.t.Helper()
	if got := d.mark.UTC().Format("01-02T15:04"); got != want {
		d.t.Errorf("the watermark is %s, want %s", got, want)
	}
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want %q in the error %v", want, err)
	}
}

func now() time.Time { return time.Now().UTC() }

func TestSnapshots(t *testing.T) {
	scenario(t, "one a day, in the zone's own days", func(d *driver) {
		row, keys := d.put(0, 1, now(), "a"), []string{"schedule = 30 9 * * *", "timeZone = Asia/Shanghai"}
		d.start(keys...)
		d.expect(89 * time.Minute)
		d.expect(time.Minute, "01-01T04:00 "+row)
		d.start(keys...)
		d.expect(23 * time.Hour)
		d.expectMark("01-02T00:30")
		d.expect(time.Hour, "01-02T04:00 "+row)
		d.expect(72*time.Hour, "01-05T04:00 "+row)
		says(t, errors.New(d.Log()), "from=2000-01-03 to=2000-01-04")
	})
	scenario(t, "a failing one holds its day open", func(d *driver) {
		row := d.put(0, 1, now(), "a")
		d.start("schedule = 50 23 * * *")
		d.table.Fault = func() error { return io.ErrUnexpectedEOF }
		time.Sleep(25 * time.Hour)
		_, err := d.poll()
		says(t, err, "unexpected EOF")
		d.mark = d.Source.(source.Watermarker).Watermark().Time
		d.expectMark("01-01T12:00")
		d.table.Fault = func() error { return nil }
		d.expect(0, "01-01T12:00 "+row)
		d.expectMark("01-02T01:00")
	})
	scenario(t, "a change of snapshotDay doubles no day", func(d *driver) {
		row := d.put(0, 1, now(), "a")
		d.Once = true
		d.start()
		d.expect(0, "01-01T12:00 "+row)
		for _, want := range [][]string{nil, {"01-02T12:00 " + row}} {
			time.Sleep(24 * time.Hour)
			d.start("snapshotDay = yesterday")
			d.expect(0, want...)
		}
	})
	scenario(t, "attempts that are cut short rest in between", func(d *driver) {
		for id := range 9 {
			d.put(0, id, now(), "a")
		}
		d.table.Fault = func() error { time.Sleep(time.Second); return nil }
		d.start()
		for range 2 {
			if b := d.Next(); !b.Unfinished || len(b.Position) > 0 {
				t.Errorf("the first batch may be made durable: %+v", b)
			}
			rig.Must(t, d.Source.Resume(t.Context()))
		}
		d.expect(0)
		says(t, d.Source.(component.Reporter).Status().Problem, "cut short")
		if got := d.Take(9); len(got) != 9 {
			t.Errorf("got %q", got)
		}
	})
}

func TestFollowing(t *testing.T) {
	changed := []string{"strategy = changed", "column = AT"}
	scenario(t, "two changes in one second, and a date in the future", func(d *driver) {
		at := now()
		d.start(changed...)
		d.expect(0, "01-01T00:00 "+d.put(0, 1, at, "a"), "06-01T00:00 "+d.put(0, 9, at.AddDate(50, 5, 0), "odd"))
		d.expect(time.Minute, "01-01T00:00 "+d.put(0, 1, at, "b"))
		d.expect(time.Minute, "01-01T00:01 "+d.put(0, 2, now(), "c"))
	})
	scenario(t, "an update repeats no new row", func(d *driver) {
		d.start("strategy = incremental", "column = id")
		d.expect(0, "01-01T00:00 "+d.put(0, 1, now(), "a"))
		d.put(0, 1, now(), "b")
		d.expect(time.Hour)
		d.expectMark("01-01T00:55")
	})
	scenario(t, "the hour that summer time repeats", func(d *driver) {
		zone, _ := time.LoadLocation("Europe/Berlin")
		time.Sleep(time.Until(time.Date(2000, 10, 29, 0, 59, 0, 0, time.UTC)))
		d.start(append(changed, "timeZone = Europe/Berlin")...)
		for id := range 3 {
			d.put(0, id, now().In(zone), "a")
			if got, err := d.poll(); len(got) != 1 || err != nil {
				t.Errorf("at %v: got %q, %v", now().In(zone), got, err)
			}
			time.Sleep(time.Minute)
		}
	})
	scenario(t, "once waits for the rows that it cannot remember", func(d *driver) {
		for id := range 50 {
			d.put(0, id, now(), "a")
		}
		d.Once = true
		d.start(append(changed, "maxRecentRows = 5", "lateCommitWindow = 20s")...)
		if got := d.Take(100); len(got) != 50 || len(d.Load()) != 1 {
			t.Errorf("%d rows, and %d ledger entries", len(got), len(d.Load()))
		}
	})
	scenario(t, "once does not wait for the future", func(d *driver) {
		for id := range 9 {
			d.put(0, id, now().Add(8*time.Hour), "a")
		}
		d.Once = true
		d.start(append(changed, "maxRecentRows = 5")...)
		d.Take(100)
		says(t, d.Source.(component.Reporter).Status().Problem, "check timeZone")
	})
	scenario(t, "mistakes", func(d *driver) {
		d.put(0, 1, now(), "a")
		d.put(0, 2, now(), "a")
		for keys, want := range map[string]string{
			"column = when":                        "no column when; choose from: id, at, note",
			"key = uid":                            "no column uid; choose from: id, at, note",
			"column = id":                          "must be a date with a time of day",
			"key = note":                           "have the same note; set key",
			"strategy = incremental;column = note": "must be a whole number",
		} {
			d.start(append(changed, strings.Split(keys, ";")...)...)
			_, err := d.poll()
			says(t, err, want)
		}
		d.table.Put(0, "3", "null", `"a"`)
		d.start(changed...)
		d.Take(2)
		says(t, d.Source.(component.Reporter).Status().Problem, "NULL")
		says(t, d.tryStart("strategy = incremental", "column = id"), "set a new name")
		d.start("strategy = incremental", "column = id", "name = again")
		if got := d.Take(3); len(got) != 3 || !strings.Contains(d.Log(), "from the start") {
			t.Errorf("got %q, and the log:\n%s", got, d.Log())
		}
	})
}

// Under a load that it cannot remember, the state stays bounded and the watermark goes on.
func TestBusyTable(t *testing.T) {
	for _, column := range []string{"id", "at"} {
		scenario(t, column, func(d *driver) {
			d.start("strategy = incremental", "column = "+column, "schedule = 1s", "lateCommitWindow = 5s", "maxRecentRows = 10")
			random, owed := rand.New(rand.NewPCG(1, 2)), map[string]time.Time{}
			for step := range 400 {
				if time.Sleep(200 * time.Millisecond); step < 300 {
					owed[d.put(time.Duration(random.IntN(4000))*time.Millisecond, step, now(), "a")] = now()
				}
				got, err := d.poll()
				rig.Must(t, err)
				for _, e := range got {
					_, body, _ := strings.Cut(e, " ")
					if owed[body].IsZero() {
						t.Fatalf("%s came twice", body)
					}
					delete(owed, body)
				}
				for body, written := range owed {
					if written.Before(d.mark) {
						t.Fatalf("the watermark %v has passed %s", d.mark, body)
					}
				}
				if entries := len(d.Load()); entries > 11 || step > 100 && time.Since(d.mark) > 25*time.Second {
					t.Fatalf("%d ledger entries and the watermark %v at %v", entries, d.mark, now())
				}
			}
			if len(owed) > 0 {
				t.Errorf("never came: %v", owed)
			}
		})
	}
}

func TestStoredFormat(t *testing.T) {
	scenario(t, "as first written", func(d *driver) {
		d.put(0, 6, now(), "a")
		d.put(0, 7, now(), "a")
		rig.Must(t, d.Commit(
			event.Change{Key: "t/position", Value: []byte(`{"strategy":"incremental","column":"id","kind":"number","floor":7,` +
				`"sighted":{"value":7,"asked":"1999-12-31T00:00:00Z","answered":"1999-12-31T00:00:01Z"}}`)},
			event.Change{Key: "t/recent/7/58ceeac666a2c1f8d25fcebdf807d13b", Value: fmt.Appendf(nil, `"%032d"`, 0)},
			event.Change{Key: "s/position", Value: []byte(`{"strategy":"full","day":"2000-01-01","floor":0}`)}))
		d.start("strategy = incremental", "column = id")
		d.expect(0, "01-01T00:00 "+d.put(0, 8, now(), "a"))
		d.start("name = s")
		d.expect(0)
	})
}

func TestOptions(t *testing.T) {
	for keys, want := range map[string]string{
		"url =":                 "url: missing",
		"table =":               "either this key or query",
		"query = SELECT 1":      "either this key or query",
		"column = id":           "choose incremental or changed",
		"strategy = changed":    "needs the column",
		"schedule = nightly":    "expected an interval",
		"schedule = 0 0 31 2 *": "expected an interval",
		"schedule = 7d":         "give cron fields",
		"key = id":              "has no effect",
		"timeout = 0":           "more than 0",
		"table =;query = SELECT 1;strategy = changed;column = at": "no primary key",
	} {
		sourcetest.Complains(t, want, "sql", append([]string{"url = mysql://u@127.0.0.1/d", "table = t"}, strings.Split(keys, ";")...)...)
	}
	built, _ := sourcetest.Build("sql", "url = jdbc:mysql://u:secret@127.0.0.1/d", "table = t")
	if places := built.(component.Locator).Places(); !slices.Equal(places, []string{"mysql://127.0.0.1:3306/d/t"}) {
		t.Errorf("places %q", places)
	}
}
