//go:build testbed && soak

package e2e

import (
	"strings"
	"testing"
	"time"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

// H7 and H9 at their full length. hdfs_test.go has them in seconds.

func TestSoakH7TicketsOfTwoMinutes(t *testing.T) {
	t.Parallel()
	c, kdc := bed.Secure(t), bed.KDC(t)
	kdc.Ctl("kadmin", "-q", "modprinc -maxlife 2m -maxrenewlife 5m millrace")
	defer kdc.Ctl("kadmin", "-q", "modprinc -maxlife 5s -maxrenewlife 10s millrace")
	keys := []string{"a1.sinks.k1.hdfs.rollInterval = 10", "a1.sinks.k1.hdfs.kerberosPrincipal = " + c.Principal, "a1.sinks.k1.hdfs.kerberosKeytab = " + c.Keytab}
	native, web := hostOn(t, c, c.URL, keys...), hostOn(t, c, c.WebURL, keys...)
	native.underLoad(func(d *rig.Daemon, nativeFlows func()) {
		web.underLoad(func(_ *rig.Daemon, webFlows func()) {
			for round := range 5 {
				if round == 2 {
					kdc.Stop("kdc")
				}
				if time.Sleep(3 * time.Minute); round == 2 { // no ticket has outlasted that
					d.AwaitLog("KDC")
					kdc.Start("kdc")
				}
				c.Restart("nn")
				nativeFlows()
				webFlows()
			}
		})
	})
}

func TestSoakH9OneFileAMinute(t *testing.T) {
	t.Parallel()
	c := bed.HDFS(t)
	h := hostOn(t, c, c.URL, "a1.sinks.k1.hdfs.rollInterval = 60")
	h.wantThreeReplicas()
	d, stop := h.Start(), h.keepLogging()
	time.Sleep(210 * time.Second)
	stop()
	d.AwaitStaged(h.Count())
	d.Stop()
	h.check()
	equal(t, "each file's replicas", strings.Join(strings.Fields(h.FS("-stat", "%r", h.root+"/2024-03-05/*")), " "), "3 3 3 3")
}
