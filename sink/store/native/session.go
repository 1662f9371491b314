package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"millrace/component"
	"millrace/internal/kerberos"
	"millrace/sink/store/internal/dfs"
)

// session is a client with a single connection to a single NameNode, used by
// one call at a time. The library has no contexts, so a session is cancelled
// by closing its sockets.
type session struct {
	client   *hdfs.Client
	nameNode *rpcConn
	life     context.Context // its end closes the sockets
	end      context.CancelFunc
}

// call runs use with a client. The session is kept only if the NameNode had
// the last word: after anything else its connection or its data key is suspect.
func (n *nameNode) call(ctx context.Context, use func(*hdfs.Client) error) error {
	s, err := n.session(ctx)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, s.end)
	err = s.translate(use(s.client))
	if stop() && !errors.Is(err, dfs.ErrUnavailable) && !errors.Is(err, dfs.ErrDataNode) {
		n.idle.put(s)
	} else {
		s.close()
	}
	return err
}

func (n *nameNode) session(ctx context.Context) (*session, error) {
	for s := n.idle.take(); s != nil; s = n.idle.take() {
		if !s.nameNode.closed.Load() {
			return s, nil
		}
		s.close()
	}
	options, service := n.options(), ""
	if login := n.cluster.Login; login != nil {
		service = kerberos.ServicePrincipal(ctx, n.cluster.Conf.Get(principalKey), n.address)
		ticket, err := login.Client(ctx, service)
		if err != nil {
			return nil, err
		}
		defer ticket.Destroy() // only the handshake needs it
		// The library asks to act as this name, while the ticket proves the
		// principal. A NameNode takes a difference for a proxy request.
		ticket.Credentials.SetUserName(cmp.Or(n.cluster.ProxyUser, ticket.Credentials.UserName()))
		options.KerberosClient = ticket
		options.KerberosServicePrincipleName, _, _ = strings.Cut(service, "@")
	}

	s := &session{}
	s.life, s.end = context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, s.end)()
	if err := s.connect(options); err != nil {
		s.close()
		if e, ok := errors.AsType[*dfs.Exception](err); ok && e.Class == "SaslException" && service != "" {
			n.cluster.Login.Forget(service)
			return nil, component.WithRemedy(err, "check %s, and that this host's clock is right", principalKey)
		}
		return nil, err
	}
	return s, nil
}

func (n *nameNode) options() hdfs.ClientOptions {
	conf := n.cluster.Conf
	options := hdfs.ClientOptions{
		Addresses:                          []string{n.address},
		User:                               cmp.Or(n.cluster.ProxyUser, n.cluster.User),
		UseDatanodeHostname:                conf.Is("dfs.client.use.datanode.hostname", "true"),
		SkipSaslForPrivilegedDatanodePorts: true,
	}
	// The names sort from weakest to strongest.
	if levels := conf.List("dfs.data.transfer.protection"); len(levels) > 0 && n.cluster.Login != nil {
		options.DataTransferProtection = strings.ToLower(slices.Max(levels))
	}
	if conf.Is("dfs.encrypt.data.transfer", "true") {
		options.DataTransferProtection = hdfs.DataTransferProtectionPrivacy
		options.SkipSaslForPrivilegedDatanodePorts = false
	}
	return options
}

func (s *session) connect(options hdfs.ClientOptions) error {
	conn, err := s.dial(s.life, "tcp", options.Addresses[0])
	if err != nil {
		return fmt.Errorf("%w: %w", dfs.ErrUnavailable, err)
	}
	s.nameNode = &rpcConn{Conn: conn}
	options.DatanodeDialFunc = s.dial
	options.NamenodeDialFunc = func(context.Context, string, string) (net.Conn, error) {
		// A second connection would skip the checks below.
		if s.nameNode.closed.Load() {
			return nil, net.ErrClosed
		}
		return s.nameNode, nil
	}
	s.client, err = hdfs.NewClient(options)
	if s.nameNode.wantsProtection() {
		return errProtectedRPC
	}
	if err == nil {
		// This first call has no path in it, and shows whether the NameNode is active and accepts us.
		_, err = s.client.ServerDefaults()
	} else if text := err.Error(); strings.Contains(text, "SASL state: SUCCESS") || strings.Contains(text, "authentication not supported") {
		return component.WithRemedy(errors.New("the NameNode does not use Kerberos"),
			"remove hdfs.kerberosPrincipal and hdfs.kerberosKeytab, or check HADOOP_CONF_DIR")
	}
	return s.translate(err)
}

func (s *session) dial(_ context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(s.life, network, address)
	if err != nil {
		return nil, err
	}
	return &sessionConn{conn, context.AfterFunc(s.life, func() { _ = conn.Close() })}, nil
}

// sessionConn is a socket that closes with its session at the latest.
type sessionConn struct {
	net.Conn
	forget func() bool
}

func (c *sessionConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

func (s *session) close() {
	s.end()
	if s.client != nil {
		_ = s.client.Close() // only reports that the socket is closed
	}
}

type remoteError interface {
	error
	hdfs.Error
}

// translate recovers the cause that the library hides or leaves out.
func (s *session) translate(err error) error {
	if err == nil {
		return nil
	}
	if remote, ok := errors.AsType[remoteError](err); ok {
		return dfs.NewException(remote.Exception(), remote.Message())
	}
	if hdfs.IsErrWritePipelineFailed(err) {
		return fmt.Errorf("%w: %w", dfs.ErrDataNode, err)
	}
	// The library closes the connection after any fault in it.
	broken := s.nameNode.closed.Load()
	if e := s.nameNode.lastException(); e != nil && (broken || errors.Is(err, fs.ErrPermission)) {
		return e
	}
	if broken {
		return fmt.Errorf("%w: %w", dfs.ErrUnavailable, err)
	}
	return err
}
