package http

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"millrace/sink"
	"millrace/sink/internal/sinktest"
)

func TestRetryGoesOnWhereItStopped(t *testing.T) {
	var got []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if user, password, _ := r.BasicAuth(); user+password+r.Header.Get("Content-Type")+r.Header.Get("Accept") != "mehunter2a/btext/plain" {
			t.Errorf("headers %v", r.Header)
		}
		if r.ContentLength != int64(len(body)) || r.URL.RawQuery != "token=hunter2" {
			t.Errorf("length %d for %q at %v", r.ContentLength, body, r.URL)
		}
		if string(body) == "hang up" {
			panic(http.ErrAbortHandler)
		}
		if status, err := strconv.Atoi(string(body)); err == nil && !slices.Contains(got, string(body)) {
			w.Header().Set("Location", "/")
			w.WriteHeader(status)
		}
		got = append(got, string(body))
	}))
	defer server.Close()
	endpoint := "endpoint = " + strings.Replace(server.URL, "//", "//me:hunter2@", 1) + "/?token=hunter2"
	s, b := sinktest.Open(t, io.Discard, "http", endpoint, "contentTypeHeader = a/b"), sinktest.Batch("", "400", "503", "302", "last")
	for _, want := range []string{"rollback.503", "302 Found"} {
		if err := sinktest.Write(t, s, b); !errors.Is(err, sink.ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Fatal(err)
		}
		b.Rejects = nil // as the agent does
	}
	if err := sinktest.Write(t, s, b); err != nil || len(b.Rejects) != 1 || !slices.Equal(got, []string{"", "400", "503", "503", "302", "302", "last"}) {
		t.Error(err, b.Rejects, got)
	}

	got, b = nil, sinktest.Batch("first", "503")
	failed := sinktest.Write(t, s, b)
	b.Reset()
	b.Append([]byte("first"), 0)
	if err := sinktest.Write(t, s, b); failed == nil || err != nil || len(got) != 3 {
		t.Errorf("a new batch was taken for the one that failed: %v, %v, %q", failed, err, got)
	}

	if err := sinktest.Write(t, s, sinktest.Batch("hang up")); !errors.Is(err, sink.ErrUnavailable) || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestEndlessAnswerIsCutOff(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	s := sinktest.Open(t, io.Discard, "http", "endpoint = "+server.URL, "connectTimeout = 50", "requestTimeout = 50")
	if err := sinktest.Write(t, s, sinktest.Batch("")); !errors.Is(err, sink.ErrUnavailable) {
		t.Error(err)
	}
}

func TestPolicy(t *testing.T) {
	check := func(keys string, want ...int) {
		t.Helper()
		s, _ := sinktest.Build("http", strings.Fields(keys)...)
		if got := slices.DeleteFunc([]int{200, 202, 400, 404, 503}, func(status int) bool { return !s.(*poster).policy.retries(status) }); !slices.Equal(got, want) {
			t.Errorf("%s: retries %v", keys, got)
		}
	}
	check("defaultRollback=true", 404, 503)
	check("defaultRollback=false rollback.5xx=true rollback.202=true", 202, 503)
	check("rollback.4XX=true rollback.404=false", 400, 503)

	_, problems := sinktest.Build("http", "endpoint = ftp://me:hunter2@host", "rollback.4X = true")
	if text := problems.Error(); len(problems) != 2 || strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}
