package agent

import (
	"cmp"
	"fmt"
	"os"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"millrace/testbed/rig"
)

func TestOwnerLeft(t *testing.T) {
	r := roster{owner: owner{Agent: "a1", Config: t.TempDir() + "/agent.conf"}}
	if !r.ownerLeft() {
		t.Error("a file that is gone defines no agent")
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a1.sinks = k1")
	rig.Must(t, err)
	for text, want := range map[string]bool{
		"a1.sinks = k1":                   false,
		utf16:                             false,
		"kafka1.sinks = k1":               true,
		"# a1.sinks = k1\nweb.sinks = k1": true,
		"web.sinks = k1\nweb.sinks.k1.hostname = data1.example": true,
	} {
		if rig.Must(t, os.WriteFile(r.owner.Config, []byte(text), 0o600)); r.ownerLeft() != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

func TestRootStaysOutOfAnotherUsersState(t *testing.T) {
	dir, user := t.TempDir(), cmp.Or(os.Geteuid(), 65534)
	rig.Must(t, checkUser(dir, 0))
	rig.Must(t, os.WriteFile(dir+"/ledger", nil, 0o600))
	rig.Must(t, checkUser(dir, os.Geteuid()))
	rig.Must(t, os.Chown(dir+"/ledger", user, -1))
	rig.Must(t, checkUser(dir, user))
	rig.Contains(t, fmt.Sprint(checkUser(dir, 0)), fmt.Sprintf("sudo -u '#%d'", user))
}
