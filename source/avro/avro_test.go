package avro

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"millrace/internal/avrobin"
	"millrace/internal/avrorpc"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

func dial(t *testing.T, keys ...string) (*sourcetest.Agent, *avrorpc.Client, error) {
	a := sourcetest.New(t).Start("avro", append(keys, "bind = 127.0.0.1", "port = 0")...)
	dialer := avrorpc.Dialer{Address: a.Address(), ConnectTimeout: time.Minute, RequestTimeout: time.Minute}
	c, err := dialer.Dial(t.Context())
	if err == nil {
		t.Cleanup(c.Close)
	}
	return a, c, err
}

func TestCalls(t *testing.T) {
	a, c, err := dial(t, "maxRequestBytes = 1000")
	rig.Must(t, err)
	send := func(count int, events string) <-chan error {
		answer := make(chan error, 1)
		go func() { answer <- c.Send(t.Context(), count, []byte(events)) }()
		return answer
	}
	refused := func(answer <-chan error, want string) {
		t.Helper()
		if err := <-answer; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	const sample = "\x02\x02a\x02b\x00\x04hi"
	refused(send(1, string(avrobin.AppendBytes([]byte{0}, make([]byte, 100_000)))), "maxRequestBytes is 1000")
	refused(send(2, sample+"\x00\x7E"), "malformed")
	answer := send(2, sample+"\x00\x00")
	a.Expect("map[a:b] hi", "")
	rig.Must(t, <-answer)

	answer = send(1, sample)
	a.Next()
	a.Stop()
	refused(answer, "stopping")
}

func TestRefusedConnections(t *testing.T) {
	refused := func(want string, keys ...string) {
		t.Helper()
		a, _, err := dial(t, keys...)
		if a.Stop(); err == nil || !strings.Contains(a.Log(), want) {
			t.Errorf("got %v, and want %q in:\n%s", err, want, a.Log())
		}
	}
	refused("ipFilterRules deny", "ipFilter = true", "ipFilterRules = deny:name:localhost")
	refused("the same compression-type", "compression-type = deflate")
}

func TestFilter(t *testing.T) {
	rules, err := parseFilter("deny:ip:10.1.?.7, ALLOW:ip:10.1.*,allow:ip:fd00:*,deny:ip:*.*")
	rig.Must(t, err)
	for ip, want := range map[string]bool{"10.1.2.7": false, "10.1.22.7": true, "10.2.0.1": false, "fd00::1": true, "::1": true} {
		if rules.allows(netip.MustParseAddr(ip)) != want {
			t.Errorf("%s: want %v", ip, want)
		}
	}
	sourcetest.Complains(t, "expected rules such as", "avro", "ipFilterRules = allow:10.1.*")
	sourcetest.Complains(t, "needs rules", "avro", "ipFilter = true")
	sourcetest.Complains(t, "not applied", "avro", "ipFilterRules = deny:ip:*")
}
