package webhdfs

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"millrace/internal/fsys"
	"millrace/sink/store"
	"millrace/sink/store/storetest"
	"millrace/testbed/rig"
)

const secret = "c2VjcmV0-token_"

func upload(t *testing.T, scheme string, server *httptest.Server) string {
	t.Helper()
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	t.Setenv("HADOOP_USER_NAME", "millrace")
	s, err := store.Open(scheme+"://"+server.Listener.Addr().String(), store.Settings{Disk: fsys.OS{}})
	rig.Must(t, err)
	defer func() { _ = s.Close() }()
	if _, err = s.Upload(t.Context(), storetest.Stage(t, "/logs", "events", 10)); err == nil {
		t.Fatal("the upload succeeded")
	}
	return err.Error()
}

func TestErrorsHoldNoToken(t *testing.T) {
	for want, fail := range map[string]http.HandlerFunc{
		"HTTP 502": func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusBadGateway) },
		"IOException: bad /data?delegation=...": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, fmt.Sprintf(`{"RemoteException":{"exception":"IOException","message":"bad %s"}}`, r.URL), http.StatusForbidden)
		},
		"transfer with the DataNodes failed": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		dataNode := httptest.NewServer(fail)
		cancelled := make(chan string, 100)
		nameNode := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.FormValue("op") {
			case "CREATE":
				http.Redirect(w, r, dataNode.URL+"/data?delegation="+secret, http.StatusTemporaryRedirect)
			case "CANCELDELEGATIONTOKEN":
				cancelled <- r.FormValue("token")
			}
		}))
		if got := upload(t, "webhdfs", nameNode); strings.Contains(got, secret) || !strings.Contains(got, want) {
			t.Errorf("got %q, want %q and no token", got, want)
		}
		if len(cancelled) == 0 || <-cancelled != secret {
			t.Error("the token was not cancelled")
		}
		nameNode.Close()
		dataNode.Close()
	}
}

func TestAdviceOnTLS(t *testing.T) {
	plain, untrusted := httptest.NewServer(http.NotFoundHandler()), httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer plain.Close()
	defer untrusted.Close()
	check := func(scheme string, server *httptest.Server, want string) {
		t.Helper()
		if got := upload(t, scheme, server); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
	check("swebhdfs", untrusted, "SSL_CERT_FILE")
	check("swebhdfs", plain, "does not speak TLS")
	check("webhdfs", plain, "web port")
}
