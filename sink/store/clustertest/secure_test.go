//go:build testbed

package clustertest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"millrace/sink/store"
	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

// Tickets last 5 s, renewable for 10 s. The test goes on until a data key has expired too.
func TestTicketsAndDataKeysExpire(t *testing.T) {
	c := bed.Secure(t)
	c.Setenv()
	targets := both(t, c, settings(c))
	// A call this often keeps one native connection, and so one data key, in use.
	refusals := func() int { return strings.Count(c.Log("dn"), "InvalidEncryptionKeyException") }
	before, start := refusals(), time.Now()
	eventually(t, func() error {
		for _, s := range targets {
			s.succeeds(1000)
		}
		if refusals() == before || time.Since(start) < 11*time.Second {
			return errors.New("no data key has expired")
		}
		return nil
	})
	for _, s := range targets {
		s.holdsOnlyPublished()
	}
}

func TestKDCOutage(t *testing.T) {
	c, kdc := bed.Secure(t), bed.KDC(t)
	c.Setenv()
	targets := both(t, c, settings(c))
	for _, s := range targets {
		s.succeeds(10)
	}
	kdc.Kill("kdc")
	time.Sleep(6 * time.Second) // the tickets expire, and the connections close
	for _, s := range targets {
		s.fails("check that the KDC")
	}
	kdc.Restore()
	for _, s := range targets {
		s.succeeds(10)
		s.holdsOnlyPublished()
	}
}

func TestKeytabRotation(t *testing.T) {
	c, kdc := bed.Secure(t), bed.KDC(t)
	c.Setenv()
	login := settings(c)
	login.KerberosPrincipal, login.KerberosKeytab = "rotating", filepath.Join(t.TempDir(), "keytab")
	kdc.Ctl("kadmin", "addprinc", "-randkey", "rotating")
	t.Cleanup(func() { kdc.Ctl("kadmin", "delprinc", "rotating") })
	kdc.Ctl("kadmin", "ktadd", "-k", login.KerberosKeytab, "rotating")
	targets := both(t, c, login)

	kdc.Ctl("kadmin", "ktadd", "-k", login.KerberosKeytab+".new", "rotating") // changes the key
	for _, s := range targets {
		s.fails("current key")
	}
	rig.Must(t, os.Rename(login.KerberosKeytab+".new", login.KerberosKeytab))
	for _, s := range targets {
		wantStat(t, c, s.succeeds(10).Path(), "%u", "rotating")
	}
}

func TestHostPrincipal(t *testing.T) {
	c := bed.Secure(t)
	c.Setenv()
	login := settings(c)
	login.KerberosPrincipal = "millrace/_HOST@TESTBED.TEST"
	for _, s := range both(t, c, login) {
		wantStat(t, c, s.succeeds(10).Path(), "%u", "millrace")
	}
}

func TestTicketCache(t *testing.T) {
	c := bed.Secure(t)
	c.Setenv()
	t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(t.TempDir(), "cache"))
	login := settings(c)
	login.KerberosPrincipal, login.KerberosKeytab = "", ""
	targets := both(t, c, login)
	for _, s := range targets {
		s.fails("kinit")
	}
	for _, s := range targets {
		bed.KDC(t).Ctl("kinit", "-kt", c.Keytab, c.Principal)
		wantStat(t, c, s.succeeds(10).Path(), "%u", "millrace")
	}
}

func TestProxyUser(t *testing.T) {
	c := bed.Secure(t)
	c.Setenv()
	login := settings(c)
	login.ProxyUser = "alice"
	for _, s := range both(t, c, login) {
		wantStat(t, c, s.succeeds(10).Path(), "%u", "alice")
	}
	login.ProxyUser = "bob"
	for _, s := range both(t, c, login) {
		s.fails("not allowed to impersonate bob", "hadoop.proxyuser")
	}
}

func TestWrongKindOfAuthentication(t *testing.T) {
	plain, secure := bed.HDFS(t), bed.Secure(t)
	override(t, secure, "hadoop.security.authentication=simple")
	for _, s := range both(t, secure, settings(plain)) {
		s.fails("the cluster uses Kerberos")
	}
	open(t, plain, plain.URL, settings(secure)).fails("does not use Kerberos")
}

func TestRPCPrivacy(t *testing.T) {
	c := bed.Private(t)
	c.Setenv()
	_, err := store.Open(c.URL, settings(c))
	wantAdvice(t, err, "hadoop.rpc.protection", "swebhdfs://")

	web := open(t, c, c.WebURL, settings(c))
	web.succeeds(100_000)
	web.holdsOnlyPublished()

	// This host's settings may say less than the NameNode's do.
	override(t, c, "hadoop.rpc.protection=authentication")
	sent := make(chan []byte, 100)
	proxy, err := rig.NewProxy(strings.TrimPrefix(c.URL, "hdfs://"), func(to io.Writer, from io.Reader) {
		requests, _ := io.ReadAll(io.TeeReader(from, to)) // until either side hangs up
		sent <- requests
	}, rig.Copy)
	rig.Must(t, err)
	native := open(t, c, "hdfs://"+strings.Replace(proxy.Address, "127.0.0.1", "localhost", 1), settings(c))
	native.fails("hadoop.rpc.protection", "swebhdfs://")
	proxy.Close()
	close(sent)
	var wire []byte
	for requests := range sent {
		wire = append(wire, requests...)
	}
	if !bytes.HasPrefix(wire, []byte("hrpc")) || bytes.Contains(wire, []byte(native.Root)) {
		t.Errorf("want a handshake and no path, got %q", wire)
	}
}
