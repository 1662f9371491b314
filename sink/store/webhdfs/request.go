package webhdfs

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/jcmturner/gokrb5/v8/spnego"

	"millrace/component"
	"millrace/internal/kerberos"
	"millrace/sink/store/internal/dfs"
)

const maxErrorBody = 64 << 10

// call makes one request to the NameNode, and passes a good reply to read,
// which may be nil. It uses the bare transport: a client would follow redirects,
// and quote URLs in its errors, tokens and all.
func (n *nameNode) call(ctx context.Context, method, path string, query url.Values, read func(*http.Response) error) error {
	if n.cluster.Login == nil {
		query.Set("user.name", n.cluster.User)
	}
	if n.cluster.ProxyUser != "" {
		query.Set("doas", n.cluster.ProxyUser)
	}
	request, err := http.NewRequestWithContext(ctx, method, n.protocol+"://"+n.address+"/webhdfs/v1"+escape(path)+"?"+query.Encode(), nil)
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("X-XSRF-Header", "true") // for dfs.webhdfs.rest-csrf.enabled
	request.Header["Idempotency-Key"] = nil     // resend if a kept connection turns out to be closed
	if err := n.authenticate(request); err != nil {
		return err
	}
	reply, err := n.transport.RoundTrip(request)
	if err != nil {
		return advise(fmt.Errorf("%w: %w", dfs.ErrUnavailable, err))
	}
	defer closeBody(reply)

	// An HttpFS gateway answers OPEN itself.
	op, status := query.Get("op"), reply.StatusCode
	redirected := status == http.StatusTemporaryRedirect && (op == "CREATE" || op == "OPEN")
	if !redirected && (status != http.StatusOK || op == "CREATE") {
		return n.explainRefusal(ctx, reply)
	}
	if read != nil {
		if err := read(reply); err != nil {
			return fmt.Errorf("%w: unreadable reply: %w", dfs.ErrUnavailable, err)
		}
	}
	return nil
}

// escape also covers ";", "+" and "=", which Go leaves alone and Hadoop's web server does not.
func escape(path string) string {
	return strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path))
}

func (n *nameNode) service(ctx context.Context) string {
	return kerberos.ServicePrincipal(ctx, "HTTP/_HOST", n.address)
}

func (n *nameNode) authenticate(request *http.Request) error {
	if n.cluster.Login == nil {
		return nil
	}
	service := n.service(request.Context())
	ticket, err := n.cluster.Login.Client(request.Context(), service)
	if err != nil {
		return err
	}
	defer ticket.Destroy()
	token, err := spnego.SPNEGOClient(ticket, service).InitSecContext()
	if err != nil {
		return err
	}
	data, err := token.Marshal()
	request.Header.Set("Authorization", "Negotiate "+base64.StdEncoding.EncodeToString(data))
	return err
}

func (n *nameNode) explainRefusal(ctx context.Context, reply *http.Response) error {
	err := refusal(reply)
	if _, fromHDFS := errors.AsType[*dfs.Exception](err); fromHDFS {
		return err
	}
	switch denied := reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden; {
	case denied && n.cluster.Login == nil:
		return component.WithRemedy(err, dfs.UseKerberos)
	case denied:
		n.cluster.Login.Forget(n.service(ctx))
		return component.WithRemedy(err, "check that the NameNode holds the key of %s, and that this host's clock is right", n.service(ctx))
	}
	return component.WithRemedy(fmt.Errorf("%w: %w", dfs.ErrUnavailable, err), "check that hdfs.path has the NameNode's web port, and that WebHDFS is enabled")
}

var tokenParameter = regexp.MustCompile(`(?i)\b(delegation|token)=[\w-]+`)

// refusal quotes only a RemoteException: an error page may repeat the URL.
func refusal(reply *http.Response) error {
	var body struct {
		RemoteException struct{ Exception, JavaClassName, Message string }
	}
	_ = json.NewDecoder(io.LimitReader(reply.Body, maxErrorBody)).Decode(&body)
	remote := body.RemoteException
	if class := cmp.Or(remote.Exception, remote.JavaClassName); class != "" {
		return dfs.NewException(class, tokenParameter.ReplaceAllString(remote.Message, "$1=..."))
	}
	return fmt.Errorf("HTTP %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
}

// advise adds to err what to do if its cause lies in TLS.
func advise(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return component.WithRemedy(err, "set SSL_CERT_FILE to a PEM file with the cluster's CA, and use a host name that the certificate has")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return component.WithRemedy(err, "that port does not speak TLS: use webhdfs://, or the HTTPS port")
	}
	return err
}

// closeBody reads to the end first, so that the connection can be used again.
func closeBody(reply *http.Response) {
	_, _ = io.CopyN(io.Discard, reply.Body, maxErrorBody)
	_ = reply.Body.Close()
}
