package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"millrace/event"
	"millrace/internal/avrobin"
	"millrace/internal/avrorpc"
	"millrace/internal/avrorpc/avrorpctest"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

// The main job with another source, or another sink. The other end runs in this process, and its CPU is not counted.
func init() {
	const host, bind = "host = 127.0.0.1", "bind = 127.0.0.1"
	spool := sourceKeys("spooldir", "spoolDir = @IN@", "trackingPolicy = tracker_dir", "trackerDir = @DIR@/notes") // other rows need the files too
	for _, r := range []row{
		{name: "source/spooldir", run: toFolder(mainShape, spool)},
		{name: "source/spooldir-10000-files", run: toFolder(func() shape { return shape{Lines: *lines, Files: min(10_000, *lines)} }, spool)},
		{name: "source/exec", run: toFolder(mainShape, sourceKeys("exec", "command = cat @IN@/app.0.log"))},
		{name: "source/netcat", run: listen(mainShape, overTCP(""), "netcat", bind, "max-line-length = 4096")},
		{name: "source/syslogtcp", run: listen(mainShape, overTCP(syslogPrefix), "syslogtcp", host)},
		{name: "source/multiport_syslogtcp", run: listen(mainShape, overTCP(syslogPrefix), "multiport_syslogtcp", host, "ports = 0")},
		{name: "source/http", run: listen(mainShape, overHTTP, "http", bind)},
		{name: "source/avro", run: listen(mainShape, overAvro, "avro", bind)},
		{name: "sink/avro", run: toAvro},
		{name: "sink/null", run: toNull},
	} {
		r.against = "main/folder"
		rows = append(rows, r)
	}
	rows = append(rows,
		row{name: "source/netcatudp-tenth", run: listen(tenthShape, overUDP(""), "netcatudp", bind)},
		row{name: "source/syslogudp-tenth", run: listen(tenthShape, overUDP(syslogPrefix), "syslogudp", host)},
		row{name: "source/seq", run: fromSeq},
		row{name: "sink/http-tenth", run: toHTTP},
		row{name: "sink/logger-tenth", run: toLogger},
	)
}

const syslogPrefix = "<13>1 2024-03-05T23:59:59.123+08:00 web-1 "

func sourceKeys(typeName string, keys ...string) string {
	return rig.Keys("sources.r1", append(keys, "type = "+typeName)...)
}

func sinkKeys(typeName string, keys ...string) string {
	return rig.Keys("sinks.k1", append(keys, "type = "+typeName)...)
}

// client prepares the lines for the wire, so that this is not measured, and returns what sends them.
type client func(lines [][]byte) (send func(address string) error)

var listening = regexp.MustCompile(`msg=listening .*address=(\S+)`)

func listen(in func() shape, c client, typeName string, keys ...string) func(*trial) usage {
	return func(t *trial) usage {
		t.read(in())
		send, config := c(t.lines()), []string{rig.MainJob, sourceKeys(typeName, append(keys, "port = 0")...)}
		used := byMillrace(t, job{config: config, load: func(p *process) { must(send(listening.FindStringSubmatch(p.output())[1])) }})
		t.verify()
		return used
	}
}

const senders, perRequest = 8, 1000

// inRequests has several senders each make their share of the requests.
func inRequests(lines [][]byte, encode func([][]byte) []byte, sender func(address string, requests <-chan []byte) error) func(string) error {
	requests := make(chan []byte, len(lines)/perRequest+1)
	for ; len(lines) > 0; lines = lines[min(perRequest, len(lines)):] {
		requests <- encode(lines[:min(perRequest, len(lines))])
	}
	close(requests)
	return func(address string) error {
		var all errgroup.Group
		for range senders {
			all.Go(func() error { return sender(address, requests) })
		}
		return all.Wait()
	}
}

func overTCP(prefix string) client {
	encode := func(lines [][]byte) []byte {
		return fmt.Appendf(nil, "%s%s\n", prefix, bytes.Join(lines, []byte("\n"+prefix)))
	}
	return func(lines [][]byte) func(string) error {
		return inRequests(lines, encode, func(address string, requests <-chan []byte) error {
			c, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer func() { _ = c.Close() }()
			go func() {
				for request := range requests {
					_, _ = c.Write(request) // a failure shows in the output
				}
				_ = c.(*net.TCPConn).CloseWrite()
			}()
			_, err = io.Copy(io.Discard, c)
			return err
		})
	}
}

func overHTTP(lines [][]byte) func(string) error {
	encode := func(lines [][]byte) []byte {
		var events []map[string]string
		for _, line := range lines {
			events = append(events, map[string]string{"body": string(line)})
		}
		text, err := json.Marshal(events)
		must(err)
		return text
	}
	return inRequests(lines, encode, func(address string, requests <-chan []byte) error {
		web := http.Client{Transport: new(http.Transport)}
		for request := range requests {
			response, err := web.Post("http://"+address, "application/json", bytes.NewReader(request))
			if err != nil {
				return err
			}
			_ = response.Body.Close() // a refusal shows in the output
		}
		return nil
	})
}

func overAvro(lines [][]byte) func(string) error {
	encode := func(lines [][]byte) []byte {
		out := avrobin.AppendLong(nil, len(lines))
		for _, line := range lines {
			out = avrobin.AppendBytes(append(out, "\x02\x08host\x0Aweb-1\x00"...), line)
		}
		return out
	}
	return inRequests(lines, encode, func(address string, requests <-chan []byte) error {
		c, err := (&avrorpc.Dialer{Address: address, ConnectTimeout: time.Minute, RequestTimeout: time.Minute}).Dial(context.Background())
		if err != nil {
			return err
		}
		defer c.Close()
		for request := range requests {
			r := avrobin.Reader{Rest: request}
			count := r.Long()
			if err := c.Send(context.Background(), int(count), r.Rest); err != nil {
				return err
			}
		}
		return nil
	})
}

// overUDP lets the socket's buffer empty after each burst, so that the kernel drops nothing.
func overUDP(prefix string) client {
	const burst = 100
	return func(lines [][]byte) func(string) error {
		return func(address string) error {
			c, err := net.Dial("udp", address)
			must(err)
			backlog := regexp.MustCompile(fmt.Sprintf(`: \w+:%04X \w+:0000 07 \w+:0*[1-9A-F]`, c.RemoteAddr().(*net.UDPAddr).Port))
			for i, line := range lines {
				_, err := c.Write(append([]byte(prefix), line...))
				must(err)
				for waiting := i%burst == 0; waiting; {
					sockets, err := os.ReadFile("/proc/net/udp")
					must(err)
					waiting = backlog.Match(sockets)
				}
			}
			return c.Close()
		}
	}
}

func fromSeq(t *trial) usage {
	count := 10 * *lines
	used := t.once(rig.MainJob, sourceKeys("seq", "totalEvents = "+strconv.Itoa(count), "interceptors ="), "a1.sinks.k1.hdfs.path = @OUT@/all")
	var got, want workload.Digest
	must(workload.EachLine(t.out, func(_ string, line []byte) { got.Add(line) }))
	for i := range count {
		want.Add([]byte(strconv.Itoa(i)))
	}
	expect(got, want)
	return used
}

// received sums up what a server of ours was sent.
type received struct {
	sync.Mutex
	digest workload.Digest
}

func (r *received) add(body []byte) {
	r.Lock()
	defer r.Unlock()
	r.digest.Add(body)
}

func (r *received) from(t *trial, in shape, keys string) usage {
	t.read(in)
	used := t.once(rig.MainJob, keys)
	r.Lock()
	defer r.Unlock()
	expect(r.digest, t.in.days.Total())
	return used
}

func toAvro(t *trial) usage {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer func() { _ = socket.Close() }()
	var r received
	go avrorpctest.Serve(socket, 64<<20, func(b *event.Batch) error {
		for i := range b.Events {
			r.add(b.Body(&b.Events[i]))
		}
		return nil
	})
	return r.from(t, mainShape(), sinkKeys("avro", "hostname = 127.0.0.1", fmt.Sprint("port = ", socket.Addr().(*net.TCPAddr).Port)))
}

func toHTTP(t *trial) usage {
	var r received
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a short one shows in the digest
		r.add(body)
	}))
	defer server.Close()
	return r.from(t, tenthShape(), sinkKeys("http", "endpoint = "+server.URL))
}

// printed runs the main job with a sink that stores nothing, and returns the agent's output.
func (t *trial) printed(in shape, typeName string) (usage, string) {
	t.read(in)
	p := t.start(t.agent([]string{rig.MainJob, sinkKeys(typeName)}, "--once"))
	return p.wait(), p.output()
}

func toLogger(t *trial) usage {
	used, output := t.printed(tenthShape(), "logger")
	expect(int64(strings.Count(output, `"Event: { headers:{timestamp=`)), t.in.days.Total().Lines)
	return used
}

func toNull(t *trial) usage {
	used, output := t.printed(mainShape(), "null")
	expect(regexp.MustCompile(`[\d,]+ delivered`).FindString(output), humanize.Comma(t.in.days.Total().Lines)+" delivered")
	return used
}
