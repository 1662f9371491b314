package bed

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Cluster is an HDFS cluster. Its commands run in Hadoop's own Java client, as
// the superuser, and take paths without a scheme.
type Cluster struct {
	*Service
	URL     string // hdfs://AUTHORITY
	WebURL  string // webhdfs://AUTHORITY or swebhdfs://AUTHORITY
	ConfDir string

	// Principal has tickets of 5 s, renewable for 10 s, and may act as "alice".
	// Both fields are empty on a cluster without Kerberos.
	Principal, Keytab string
}

// HDFS returns the plain cluster. Its daemons are nn and dn.
func HDFS(t testing.TB) *Cluster { t.Helper(); return cluster(t, "hdfs", "") }

// HA returns the cluster of nn1 (active), nn2, dn1, dn2 and dn3.
func HA(t testing.TB) *Cluster { t.Helper(); return cluster(t, "hdfs-ha", "_HA") }

// Secure returns the cluster with Kerberos and encrypted data transfer: nn and dn.
func Secure(t testing.TB) *Cluster { t.Helper(); return cluster(t, "hdfs-secure", "_SECURE") }

// Private returns the cluster that demands RPC privacy: nn and dn.
func Private(t testing.TB) *Cluster { t.Helper(); return cluster(t, "hdfs-private", "_PRIVATE") }

// KDC returns the Kerberos service of Secure and Private. Its daemon is kdc.
func KDC(t testing.TB) *Service { t.Helper(); return Find(t, "kdc") }

func cluster(t testing.TB, name, suffix string) *Cluster {
	t.Helper()
	c := &Cluster{
		Service: Find(t, name),
		URL:     os.Getenv("TESTBED_HDFS" + suffix),
		ConfDir: os.Getenv("TESTBED_HDFS" + suffix + "_CONF"),
	}
	scheme, authority, _ := strings.Cut(os.Getenv("TESTBED_WEBHDFS"+suffix), "://")
	c.WebURL = "webhdfs://" + authority
	if scheme == "https" {
		c.WebURL = "s" + c.WebURL
		c.Principal, c.Keytab = os.Getenv("TESTBED_PRINCIPAL"), os.Getenv("TESTBED_KEYTAB")
	}
	return c
}

// Env returns what a process needs in its environment to write to the cluster
// as the ordinary user "millrace".
func (c *Cluster) Env() []string {
	env := []string{"HADOOP_CONF_DIR=" + c.ConfDir, "HADOOP_USER_NAME=millrace"}
	if c.Principal != "" {
		env = append(env, "KRB5_CONFIG="+os.Getenv("TESTBED_KRB5_CONFIG"), "SSL_CERT_FILE="+os.Getenv("TESTBED_CA"))
	}
	return env
}

// Setenv puts Env in the test's own environment.
func (c *Cluster) Setenv() {
	for _, pair := range c.Env() {
		name, value, _ := strings.Cut(pair, "=")
		c.t.Setenv(name, value)
	}
}

// TempDir makes a directory that every user may write to. It lasts as long as the cluster.
func (c *Cluster) TempDir() string {
	c.t.Helper()
	dir := "/test-" + strings.ToLower(rand.Text()[:8])
	c.FS("-mkdir", dir)
	c.FS("-chmod", "777", dir)
	return dir
}

// FS runs "hadoop fs" and returns its output.
func (c *Cluster) FS(args ...string) string { c.t.Helper(); return c.tool("fs", args...) }

// Admin runs "hdfs dfsadmin" and returns its output.
func (c *Cluster) Admin(args ...string) string { c.t.Helper(); return c.tool("dfsadmin", args...) }

// Text returns the files that match a glob, decoded by Hadoop's codecs.
func (c *Cluster) Text(glob string) string { c.t.Helper(); return c.FS("-text", glob) }

// Download copies a directory, hidden files included, and returns the local copy's path.
func (c *Cluster) Download(dir string) string {
	c.t.Helper()
	local := filepath.Join(c.t.TempDir(), "download")
	c.FS("-get", dir, local)
	return local
}

// SafeMode enters or leaves safe mode.
func (c *Cluster) SafeMode(on bool) {
	c.t.Helper()
	c.restoreLater()
	action := "leave"
	if on {
		action = "enter"
	}
	c.Admin("-safemode", action)
}

// ErasureCode gives a directory a policy that needs three DataNodes.
func (c *Cluster) ErasureCode(dir string) {
	c.t.Helper()
	c.tool("ec", "-enablePolicy", "-policy", "XOR-2-1-1024k")
	c.tool("ec", "-setPolicy", "-policy", "XOR-2-1-1024k", "-path", dir)
}

// Standby takes a NameNode of the HA cluster out of service.
func (c *Cluster) Standby(nameNode string) {
	c.t.Helper()
	c.restoreLater()
	c.tool("haadmin", "-transitionToStandby", nameNode)
}

// Failover makes a NameNode of the HA cluster the active one. The other must not be frozen.
func (c *Cluster) Failover(nameNode string) { c.t.Helper(); c.disturb("failover", nameNode) }
