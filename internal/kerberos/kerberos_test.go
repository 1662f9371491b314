package kerberos

import (
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"millrace/component"
	"millrace/testbed/rig"
)

var names = Names{Principal: "hdfs.kerberosPrincipal", Keytab: "hdfs.kerberosKeytab"}

func TestNewChecksLocalFiles(t *testing.T) {
	t.Setenv("KRB5_CONFIG", rig.Save(t, "[libdefaults]\n default_realm = EXAMPLE.TEST\n"))
	keys := keytab.New()
	rig.Must(t, keys.AddEntry("agent", "EXAMPLE.TEST", "password", time.Now(), 1, etypeID.AES256_CTS_HMAC_SHA1_96))
	data, err := keys.Marshal()
	rig.Must(t, err)
	good := rig.Save(t, string(data))
	if _, err := New("agent", good, names); err != nil {
		t.Errorf("with the default realm: %v", err)
	}

	check := func(principal, keytab, want string) {
		t.Helper()
		_, err := New(principal, keytab, names)
		if component.Remedy(err) == "" || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q and advice", err, want)
		}
		if strings.Contains(err.Error(), string(keys.Entries[0].Key.KeyValue[:8])) {
			t.Error("the error holds the key")
		}
	}
	check("agent", "", "needs both")
	check("", good, "needs both")
	check("agent", good+".typo", "no such file")
	check("agent", rig.Save(t, string(data[:len(data)-6])), "damaged")
	check("agent@OTHER.TEST", good, "no key for agent@OTHER.TEST")
	t.Setenv("KRB5_CONFIG", good+".typo")
	check("agent", good, "KRB5_CONFIG")
}

func TestHalfWrittenTicketCache(t *testing.T) {
	t.Setenv("KRB5CCNAME", rig.Save(t, "\x05\x04\x00\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x10\x00REA"))
	if _, err := new(Login).loadTicketCache(); !strings.Contains(component.Remedy(err), "run kinit") {
		t.Errorf("got %v", err)
	}
}

func TestServicePrincipal(t *testing.T) {
	for pattern, want := range map[string]string{"nn/_HOST@R": "nn/name.example.test@R", "nn/fixed@R": "nn/fixed@R"} {
		if got := ServicePrincipal(t.Context(), pattern, "Name.Example.Test:8020"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
