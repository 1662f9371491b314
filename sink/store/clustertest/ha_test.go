//go:build testbed

package clustertest

import (
	"testing"
	"time"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func TestEmptyAuthorityIsTheDefaultFS(t *testing.T) {
	c := bed.HA(t)
	c.Setenv()
	for _, url := range []string{"hdfs://", "webhdfs://"} {
		s := open(t, c, url, settings(c))
		wantStat(t, c, s.succeeds(10).Path(), "%r", "3")
	}
}

func TestFailover(t *testing.T) {
	c := bed.HA(t)
	c.Setenv()
	targets := both(t, c, impatient(c))
	var commits []func() error
	for _, s := range targets {
		f := s.stage(10)
		token, err := s.Upload(t.Context(), f)
		rig.Must(t, err)
		s.published = append(s.published, f)
		commits = append(commits, func() error { return s.Commit(t.Context(), f, token) })
	}

	c.Standby("nn1")
	for _, s := range targets {
		s.fails("StandbyException", "running and active")
	}
	c.Failover("nn2")
	for _, commit := range commits {
		rig.Must(t, commit())
	}

	// A store that starts now meets the silent NameNode first.
	late := both(t, c, impatient(c))
	c.Freeze("nn1")
	for _, s := range late {
		s.persists(10)
	}
	c.Thaw("nn1")

	c.Kill("nn2")
	c.Failover("nn1")
	for _, commit := range commits {
		eventually(t, commit) // again, as after a lost reply
	}
	for _, s := range append(targets, late...) {
		s.persists(10)
		s.sweep()
		s.holdsOnlyPublished()
	}
}

// underLoad keeps the targets publishing while disturb runs.
func underLoad(targets []*target, disturb func()) {
	for _, s := range targets {
		defer rig.Repeat(s.t, 50*time.Millisecond, func(int) { s.persists(300_000) })()
	}
	disturb()
}

func TestRestartsAndFailoverUnderLoad(t *testing.T) {
	c := bed.HA(t)
	c.Setenv()
	targets := both(t, c, settings(c))
	underLoad(targets, func() {
		for _, name := range []string{"dn1", "dn2", "dn3"} {
			c.Restart(name)
		}
		c.Failover("nn2")
	})
	c.Restore()
	for _, s := range targets {
		s.sweep()
		s.holdsOnlyPublished()
	}
}

func TestOneDataNodeOfThreeDown(t *testing.T) {
	c := bed.HA(t)
	override(t, c, "dfs.blocksize=1m")
	targets := both(t, c, settings(c))
	c.Kill("dn2")
	for _, s := range targets {
		// The NameNode takes ten minutes to notice, far longer than persists tries.
		for range 5 {
			s.persists(5 << 20)
		}
		for _, f := range s.published {
			wantStat(t, c, f.Path(), "%r", "3")
		}
		s.holdsOnlyPublished()
	}
}

func TestOneDataNodeOfThreeFrozen(t *testing.T) {
	c := bed.HA(t)
	c.Setenv()
	hasty := settings(c)
	hasty.CallTimeout = time.Second
	s := open(t, c, c.URL, hasty)
	c.Freeze("dn3")
	s.persists(1000)
	s.persists(1000)
	c.Restore()
	s.sweep()
	s.holdsOnlyPublished()
}

// A DataNode acts on a request that waited in its socket, long after the sender has given up and swept.
func TestAbandonedWebUploadCannotLand(t *testing.T) {
	c := bed.HA(t)
	c.Setenv()
	s := open(t, c, c.WebURL, impatient(c))
	s.succeeds(10)
	dataNodes := []string{"dn1", "dn2", "dn3"}
	for _, name := range dataNodes {
		c.Freeze(name)
	}
	abandoned := s.stage(1000)
	if _, err := s.Upload(t.Context(), abandoned); err == nil {
		t.Fatal("a frozen DataNode took the upload")
	}
	rig.Must(t, s.Sweep(t.Context(), abandoned, ""))
	for _, name := range dataNodes {
		c.Thaw(name)
	}
	for range 5 { // time for the request to be served
		s.persists(10)
	}
	s.holdsOnlyPublished()
}

func TestErasureCoding(t *testing.T) {
	c := bed.HA(t)
	c.Setenv()
	native, web := open(t, c, c.URL, settings(c)), open(t, c, c.WebURL, settings(c))
	c.ErasureCode(native.Root)
	native.fails("erasure-coded", "webhdfs://")
	wantAdvice(t, native.Probe(t.Context(), native.Root+"/day"), "erasure-coded")
	native.holdsOnlyPublished()

	c.ErasureCode(web.Root)
	web.succeeds(3<<20 + 5)
	web.holdsOnlyPublished()
}
