package tlsconf

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"

	"millrace/conf"
	"millrace/internal/keystore/keystoretest"
	"millrace/testbed/rig"
)

func configure(declare func(*conf.Options) Settings, keys string) (Settings, string) {
	file := conf.Parse("", "a."+strings.ReplaceAll(keys, ";", "\na."))
	return declare(file.Under("a")), file.Problems.Error()
}

func TestHandshakes(t *testing.T) {
	id, stranger := keystoretest.New(t), keystoretest.New(t)
	t.Setenv("FLUME_SSL_KEYSTORE_PATH", id.PEM)
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer func() { _ = socket.Close() }()
	load := func(declare func(*conf.Options) Settings, keys string) *tls.Config {
		settings, _ := configure(declare, keys)
		config, err := settings.Load()
		rig.Must(t, err)
		return config
	}
	check := func(serverKeys, clientKeys, want string) {
		t.Helper()
		server, client := load(HTTPServer, "enableSSL=true;"+serverKeys), load(Client, "ssl=true;"+clientKeys)
		go func() {
			if c, err := socket.Accept(); err == nil {
				_, _ = Handshake(tls.Server(c, server))
				_ = c.Close()
			}
		}()
		client.ServerName = "other.name"
		var got string
		if c, err := tls.Dial("tcp", socket.Addr().String(), client); err != nil {
			got = err.Error()
		} else {
			got = tls.VersionName(c.ConnectionState().Version) + " " + tls.CipherSuiteName(c.ConnectionState().CipherSuite)
			_ = c.Close()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s, %s: got %s, want %s", serverKeys, clientKeys, got, want)
		}
	}
	trust := "truststore=" + id.PEM
	const suite = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
	check("", trust, "TLS 1.3")
	check("", trust+";verify-hostname=true", "failed to verify")
	check("", "truststore="+stranger.PEM, "unknown authority")
	check("", "", "failed to verify")
	check("", "trust-all-certs=true", "TLS 1.3")
	check("excludeProtocols=SSLv3 TLSv1.3", trust, "TLS 1.2")
	check("include-cipher-suites="+suite, trust, "TLS 1.2 "+suite)
	check("include-protocols=TLSv1.3", trust+";exclude-protocols=TLSv1.3", "protocol version")
}

func TestProblems(t *testing.T) {
	t.Setenv("FLUME_SSL_KEYSTORE_PATH", "")
	for keys, want := range map[string]string{
		"ssl=true":                "keystore: missing",
		"keystore=x":              "travel in clear",
		"include-protocols=SSLv3": "allow nothing",
		"exclude-cipher-suites=TLS_AES_128_GCM_SHA256": "one by one",
	} {
		if _, problems := configure(Server, keys); !strings.Contains(problems, want) {
			t.Errorf("%s: got %q, want %q", keys, problems, want)
		}
	}
}
