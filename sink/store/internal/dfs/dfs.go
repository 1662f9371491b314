// Package dfs is the part of an HDFS store that does not depend on the wire
// protocol: the commit steps, failover, stall timeouts and advice on errors.
package dfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"time"

	"millrace/component"
	"millrace/internal/kerberos"
	"millrace/sink/store"
	"millrace/sink/store/hadoopconf"
)

// NameNode is one NameNode, reached by one protocol. It is safe for concurrent
// use, and each call ends with its context. A missing path is fs.ErrNotExist,
// and a NameNode that is down or standby is ErrUnavailable.
type NameNode interface {
	Stat(ctx context.Context, path string) (Info, error)
	// List passes each entry of dir to visit.
	List(ctx context.Context, dir string, visit func(store.Entry)) error
	// Read copies a file to out.
	Read(ctx context.Context, path string, out io.Writer) error
	MakeDirs(ctx context.Context, dir string) error
	// Create writes a new file and syncs it on its DataNodes. If another try
	// might succeed on other DataNodes, the error is ErrDataNode, and that try
	// has retry set.
	Create(ctx context.Context, path string, content *io.SectionReader, retry bool) error
	// Rename replaces a file that has the new name.
	Rename(ctx context.Context, from, to string) error
	Remove(ctx context.Context, path string) error
	// Touch sets the modification time to now.
	Touch(ctx context.Context, path string) error
	Close()
}

// FenceSuffix ends the name of the hidden folder in which WebHDFS makes a file. Remove takes it with its content.
const FenceSuffix = ".sending"

// Info describes a file or directory.
type Info struct {
	Size  int64
	IsDir bool
}

// Cluster is what the sink's settings and Hadoop's say about a cluster.
type Cluster struct {
	store.Settings
	Endpoint  string
	Addresses []string // of the NameNodes
	Conf      hadoopconf.Conf
	Layout    hadoopconf.Layout
	Login     *kerberos.Login // nil with simple authentication
	User      string          // with simple authentication
}

const defaultCallTimeout = 30 * time.Second

// Describe reads the local configuration for an endpoint.
func Describe(scheme, authority string, settings store.Settings) (*Cluster, error) {
	c := &Cluster{Settings: settings, Endpoint: scheme + "://" + authority}
	c.CallTimeout = cmp.Or(c.CallTimeout, defaultCallTimeout)
	var err error
	if c.Conf, err = hadoopconf.Load(); err != nil {
		return nil, err
	}
	if c.Addresses, err = c.Conf.NameNodes(scheme, authority); err != nil {
		return nil, err
	}
	if c.Layout, err = c.Conf.Layout(); err != nil {
		return nil, err
	}
	if c.KerberosPrincipal != "" || c.KerberosKeytab != "" || c.Conf.Is("hadoop.security.authentication", "kerberos") {
		c.Login, err = kerberos.New(c.KerberosPrincipal, c.KerberosKeytab,
			kerberos.Names{Principal: "hdfs.kerberosPrincipal", Keytab: "hdfs.kerberosKeytab", Server: "hdfs.path"})
	} else {
		c.User, err = localUser()
	}
	return c, err
}

func localUser() (string, error) {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name, nil
	}
	me, err := user.Current()
	if err != nil {
		return "", component.WithRemedy(fmt.Errorf("find this process's user name: %w", err), "set HADOOP_USER_NAME")
	}
	return me.Username, nil
}

// Store returns a store that reaches each NameNode through connect.
func (c *Cluster) Store(connect func(address string) NameNode) store.Store {
	s := &hdfsStore{cluster: c}
	for _, address := range c.Addresses {
		s.nodes = append(s.nodes, connect(address))
	}
	return s
}

// The kinds of failure that steer a store.
var (
	ErrUnavailable = errors.New("NameNode unavailable")
	ErrDataNode    = errors.New("transfer with the DataNodes failed")
)
