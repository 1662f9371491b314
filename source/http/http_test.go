package http

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"millrace/event"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

func TestJSON(t *testing.T) {
	check := func(text string, want ...string) {
		t.Helper()
		var b event.Batch
		if err := parseEvents(&b, []byte(text)); err != nil || !slices.Equal(sourcetest.Describe(&b), want) {
			t.Errorf("%s: got %q and %v", text, sourcetest.Describe(&b), err)
		}
	}
	check(" [ ] ")
	check(`[{},{"body":null,"headers":null}]`, "", "")
	check("\uFEFF"+`[{"body":"a\n\u5546\ud83d\ude00\ud83d","other":[{"x":[1]}],"headers":{"timestamp":5,"gone":null,"ok":true}}]`, "map[ok:true timestamp:5] a\n商😀\uFFFD")
	check(`[{body:'it\'s "so"',headers:{a:nullable}}]`, `map[a:nullable] it's "so"`)

	for _, text := range []string{"", "{}", "[", "[{}", "[{},]", "[{}]x", "[1]", `[{"body":{}}]`, `[{"body":"a`, `[{"body":"\x"}]`, `[{"body":"\`, `[{"headers":[]}]`,
		`[{"x":` + strings.Repeat("[", 1<<20), `[{"headers":{` + strings.Repeat("a:b,", 1000) + "a:b}}]", "[" + strings.Repeat("{},", 1<<20) + "{}]"} {
		if parseEvents(new(event.Batch), []byte(text)) == nil {
			t.Errorf("accepted %.50s", text)
		}
	}
}

type wireEvent struct {
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

// agrees checks that what the standard library writes is read back.
func agrees(t *testing.T, name, value, body string) {
	text, err := json.MarshalIndent([]wireEvent{{map[string]string{"x" + name: value}, body}}, "", "\t")
	rig.Must(t, err)
	var b event.Batch
	rig.Must(t, parseEvents(&b, text))
	if got, _ := b.Header(&b.Events[0], "x"+name); string(got) != value || string(b.Body(&b.Events[0])) != body {
		t.Fatalf("%s gave %q", text, sourcetest.Describe(&b))
	}
}

func TestRandomText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	text := func() (s string) {
		for range random.IntN(20) {
			s += string(random.Int32N(1 << (1 + random.IntN(20))))
		}
		return s
	}
	for range 2000 {
		agrees(t, text(), text(), text())
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`[{"headers":{'a':1},"body":"\ud83d\ude00",x:[{}]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		_ = parseEvents(new(event.Batch), []byte(text)) // it must return
		if utf8.ValidString(text) {
			agrees(t, text, text, text)
		}
	})
}

func TestNoAllocationPerEvent(t *testing.T) {
	var b event.Batch
	text := []byte("[" + strings.Repeat(`{"headers":{"host":"a"},"body":"{\"a\":\"\u5546\"}"},`, 1000) + "{}]")
	if n := testing.AllocsPerRun(10, func() { b.Reset(); _ = parseEvents(&b, text) }); n > 10 {
		t.Errorf("%v allocations", n)
	}
}

type client struct {
	*sourcetest.Agent
	t *testing.T
}

func start(t *testing.T, keys ...string) client {
	return client{sourcetest.New(t).Start("http", append(keys, "bind = 127.0.0.1", "port = 0")...), t}
}

// ask returns the status line and the text of the answer, once there is one.
func (c client) ask(method, path, contentType, body string) <-chan string {
	answer := make(chan string, 1)
	request, err := http.NewRequest(method, "http://"+c.Address()+path, strings.NewReader(body))
	rig.Must(c.t, err)
	request.Header.Set("Content-Type", contentType)
	go func() {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			answer <- err.Error()
			return
		}
		defer func() { _ = response.Body.Close() }()
		text, _ := io.ReadAll(response.Body)
		answer <- response.Status + " " + string(bytes.TrimSpace(text))
	}()
	return answer
}

func (c client) expect(answer <-chan string, want string, events ...string) {
	c.t.Helper()
	c.Expect(events...)
	if got := <-answer; !strings.HasPrefix(got, want) {
		c.t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatuses(t *testing.T) {
	c := start(t, "maxRequestBytes = 100")
	c.expect(c.ask("POST", "/", "", `[{"body":"half"},`), "400 Bad Request expected { at byte 17")
	c.expect(c.ask("POST", "/", "", strings.Repeat(" ", 101)), "413 Request Entity Too Large the request is too large: maxRequestBytes is 100")
	c.expect(c.ask("POST", "/", "application/json; charset=GBK", "[]"), "415")
	c.expect(c.ask("OPTIONS", "/", "", ""), "405")
	c.expect(c.ask("GET", "/any", "", `[{"body":"a"}]`), "200", "a")
	wide := "\xFF\xFE" + strings.Join(strings.Split("[{body:a}]", ""), "\x00") + "\x00"
	c.expect(c.ask("POST", "/", "application/json; charset=utf-16", wide), "200", "\xFE\xFF\x00a")

	unlucky := c.ask("POST", "/", "", `[{"body":"b"}]`)
	c.Next()
	c.Stop()
	c.expect(unlucky, "503 Service Unavailable the agent is stopping")
}

func TestBlobs(t *testing.T) {
	c := start(t, "handler = "+blobClass, "handler.mandatoryParameters = a,b")
	c.expect(c.ask("POST", "/?a=1", "", "x"), "400 Bad Request the parameter b is missing")
	c.expect(c.ask("POST", "/?a=1&a=2&b=%20", "text/plain", "\x00\xFF"), "200", "map[a:1 b: ] \x00\xFF")
	c.expect(c.ask("POST", "/?a=1&b=2&c=x;y", "", "x"), "200", "map[a:1 b:2 c:x;y] x")
	c.expect(c.ask("POST", "/?a=1&b=2&c=100%", "", "x"), "400 Bad Request the URL's parameters cannot be read")
	c = start(t, "handler = "+solrBlobClass, "handler.maxBlobLength = 3")
	c.expect(c.ask("POST", "/", "", "four"), "413")
	c.expect(c.ask("POST", "/", "image/png", "one"), "200", "map[Content-Type:image/png] one")
}

func TestConnectionLimit(t *testing.T) {
	c := start(t, "maxConnections = 1")
	c.Dial("tcp", "")
	if answer, _ := io.ReadAll(c.Dial("tcp", "POST / HTTP/1.1\r\n")); !strings.HasSuffix(string(answer), "\r\n\r\ntoo many connections\n") {
		t.Errorf("got %q", answer)
	}
}
