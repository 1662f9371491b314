//go:build install

package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

// buildReleases clones the repository and builds it as versions 1.0.0, from a tag, and 1.1.0.
// The clone is gone before anything is installed.
func buildReleases(t *testing.T) (dir string) {
	top, err := filepath.Abs("..")
	rig.Must(t, err)
	dir = t.TempDir()
	build := exec.Command("bash", "-euc", `git clone --no-tags "file://$0" clone
		git -C clone tag v1.0.0
		DIST=old/dist clone/deploy/build $1
		DIST=new/dist VERSION=1.1.0 clone/deploy/build $1
		rm -rf clone`, top, runtime.GOARCH)
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, out)
	}
	return dir
}

// documented returns the first shell block under a heading of a page, so that the manual is what gets tested.
func documented(t *testing.T, page, heading string) string {
	_, section, found := strings.Cut(rig.Read(t, "../docs/"+page), "# "+heading+"\n")
	if !found {
		t.Fatalf("%s has no heading %q", page, heading)
	}
	_, block, _ := strings.Cut(section, "```sh\n")
	block, _, _ = strings.Cut(block, "```")
	return strings.ReplaceAll(block, "amd64", runtime.GOARCH)
}

func TestInstall(t *testing.T) {
	releases := buildReleases(t)
	tarball := documented(t, "install.md", "From a tarball")
	const rpm = "rpm --force-debian --nodeps " // Debian's rpm does not know what dpkg has installed
	for _, way := range []struct{ name, install, upgrade, remove string }{
		{"deb", "apt-get install -y ./dist/*.deb", "apt-get install -y ./dist/*.deb", "apt-get remove -y millrace"},
		{"rpm", rpm + "-i dist/*.rpm", rpm + "-U dist/*.rpm", rpm + "-e millrace; mv /etc/millrace/millrace.conf{.rpmsave,}"},
		{"tarball", tarball, tarball + "systemctl try-restart millrace", "systemctl disable --now millrace; rm /usr/local/bin/millrace"},
	} {
		t.Run(way.name, func(t *testing.T) {
			cluster, h := bed.HDFS(t), rig.New(t)
			out := cluster.TempDir()
			m := boot(t, "--bind-ro", releases+":/releases", "--bind-ro", h.In+":/var/log/shop")
			m.run("cd /releases/old\n" + way.install)
			m.run(`cd "$(dirname "$(command -v millrace)")/../share"; ls man/man1/millrace.1.gz bash-completion/completions/millrace`)
			m.run("sed -i 's,hdfs://namenode:8020/origin_data/shop/log," + cluster.URL + out + ",' /etc/millrace/millrace.conf")
			config := m.run("cat /etc/millrace/millrace.conf")

			const adm = 4
			rig.Must(t, os.Chown(h.In, 0, adm))
			rig.Must(t, os.Chmod(h.In, 0o750))
			h.Log("app.log", 1000)
			if text, err := m.try("sudo -u millrace millrace check -f /etc/millrace/millrace.conf --connect"); err == nil {
				t.Fatalf("the logs are readable without their group:\n%s", text)
			}
			m.run(documented(t, "install.md", "Start it"))
			m.awaitStaged(1000)
			rig.Contains(t, m.run("millrace status"), "version 1.0.0")
			rig.Contains(t, m.run(`pid=$(systemctl show -P MainPID millrace); ps -o user= $pid; cat /proc/$pid/status`),
				"millrace\nName:", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")

			m.run("cd /releases/new\n" + way.upgrade)
			rig.Contains(t, m.run("systemctl is-enabled millrace; millrace status"), "version 1.1.0")
			h.Log("app.log", 500)
			m.awaitStaged(500)

			m.run(way.remove + "; test ! -L /etc/systemd/system/multi-user.target.wants/millrace.service")
			if running, err := m.try("pgrep -a millrace"); err == nil {
				t.Fatalf("running after its removal: %s", running)
			}
			h.Log("app.log", 250)
			m.run("cd /releases/new\n" + way.install + "\nsystemctl start millrace")
			m.awaitStaged(250)
			m.run("systemctl stop millrace")
			rig.Contains(t, m.run("systemctl show -p Result -p ExecMainStatus millrace"), "Result=success", "ExecMainStatus=0")
			if now := m.run("cat /etc/millrace/millrace.conf"); now != config {
				t.Errorf("the configuration has changed:\n%s", now)
			}
			h.Check(cluster.Download(out))
		})
	}
	t.Run("units", func(t *testing.T) { testUnits(t, releases) })
}

// awaitStaged waits until an agent's sink has taken exactly count events since it started.
func (m machine) awaitStaged(count int) {
	m.t.Helper()
	m.await("millrace status --json", fmt.Sprintf(`"type":"hdfs","eventsIn":%d,`, count))
}

// testUnits runs a named agent beside the main one, from logs in odd places to a local folder.
func testUnits(t *testing.T, releases string) {
	h := rig.New(t)
	rig.Must(t, os.Mkdir(h.Out, 0o755))
	m := boot(t, "--private-network", "--bind-ro", releases+":/releases", "--bind", h.Out+":/srv/logs")
	m.run("dpkg -i /releases/old/dist/*.deb")
	config := strings.NewReplacer("@IN@", "/var/log/web", "@OUT@", "file:///srv/logs").Replace(rig.MainJob) +
		"a1.sources.r1.filegroups = f1 f2 f3 f4\na1.sinks.k1.hdfs.rollInterval = ${sys:roll}\nother.channels = c1\n"
	for i, dir := range []string{"/var/log/web", "/home/web", "/opt/web", "/tmp/web"} {
		config += fmt.Sprintf("a1.sources.r1.filegroups.f%d = %s/app.*\n", i+1, dir)
		m.run(fmt.Sprintf("mkdir %s; printf %%s '%s' >%[1]s/app.log", dir, h.Lines(10)))
	}
	m.run("cd /etc/millrace; echo '" + config + "' >web.conf; printf 'MILLRACE_AGENT=a1\nMILLRACE_FLAGS=--no-reload-conf --log-json -Droll=1\n' >web.env")
	m.run("chown millrace /srv/logs; systemctl enable --now millrace@web")
	m.await("millrace status", "ReadWritePaths")
	m.run(strings.ReplaceAll(documented(t, "operations.md", "Writing to a local folder"), "millrace.service", "millrace@web.service"))
	m.await("millrace status --json", `"type":"hdfs","eventsIn":40,"eventsOut":40,`)

	m.run("echo MILLRACE_FLAGS=--metrics-addr 127.0.0.1:514 >/etc/millrace/millrace.env")
	if _, err := m.try("systemctl start millrace"); err == nil {
		t.Error("the agent opened a low port without the capability")
	}
	m.run(documented(t, "operations.md", "Ports below 1024"))
	rig.Contains(t, m.run("millrace status"), "state  /var/lib/millrace/a1-", "state  /var/lib/millrace/web/a1-")
	rig.Contains(t, m.run("stat -c '%U %a' /var/lib/millrace{,/web}"), "millrace 700\nmillrace 700")
	m.run("systemd-analyze security --threshold=20 millrace millrace@web")

	const pid = "systemctl show -P MainPID millrace@web"
	before := m.run(pid)
	m.run("echo a1.sinks.k1.type = nonsense >>/etc/millrace/web.conf")
	if _, err := m.try("systemctl reload millrace@web"); err == nil {
		t.Error("a broken file was reloaded")
	}
	m.run("sed -i '$d' /etc/millrace/web.conf; systemctl reload millrace@web")
	m.await("journalctl -u millrace@web", `"msg":"reloaded"`)
	if m.run(pid) != before {
		t.Error("a reload restarted the agent")
	}

	m.run(`printf '[Service]\nWatchdogSec=5\n' >/etc/systemd/system/millrace@web.service.d/watchdog.conf
		systemctl daemon-reload; systemctl restart millrace@web; kill -STOP $(` + pid + ")")
	m.await("journalctl -u millrace@web", "Watchdog timeout")
	m.run("printf %s '" + h.Lines(5) + "' >>/opt/web/app.log")
	m.awaitStaged(5)

	m.run("apt-get purge -y millrace; ls /var/lib/millrace/{,web/}a1-*/ledger; test -z \"$(find /etc/systemd/system -type l -name 'millrace*')\"")
	if running, err := m.try("pgrep -a millrace"); err == nil {
		t.Errorf("running after its removal: %s", running)
	}
	h.Check(h.Out)
}
