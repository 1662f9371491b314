package database

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"millrace/conf"
)

func configure(values map[string]string) (*DB, string) {
	keys := map[string]string{}
	for key, value := range values {
		keys["i."+key] = value
	}
	file := conf.FromValues("keys", keys)
	db := Configure(file.Under("i"))
	return db, file.Problems.Error()
}

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"mysql://u:p%40@db/shop":                                     "mysql://db:3306/shop u p@",
		"jdbc:mariadb://[::1]:1/shop?user=u&password=p&useSSL=false": "mysql://[::1]:1/shop u p",
		"jdbc:postgresql://db/shop?user=u&currentSchema=dim":         "postgres://db:5432/shop u ",
		"mysql://u@db":                             "expected mysql://",
		"db:3306/shop":                             "expected mysql://",
		"mysql://db/shop":                          "user: missing",
		"oracle://u@db/shop":                       "only mysql://",
		"mysql://u@a,b/shop":                       "only one host",
		"mysql://u@db/shop?allowAllFiles=true":     "not supported",
		"mysql://u@db/shop?sslMode=yes":            "sslMode must be",
		"mysql://u@db/shop?sslrootcert=absent.pem": "no such file",
		"postgres://u@db/shop?sslmode=yes":         "sslmode is invalid",
	} {
		db, got := configure(map[string]string{"url": text})
		if got == "" {
			got = fmt.Sprint(db, " ", db.user, " ", db.password)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestMySQLTLSModes(t *testing.T) {
	for query, want := range map[string]string{
		"": "preferred", "useSSL=false": "false", "useSSL=true": "skip-verify", "sslMode=REQUIRED": "skip-verify",
		"useSSL=true&verifyServerCertificate=true": "verified", "sslMode=VERIFY_IDENTITY": "verified", "sslmode=verify-ca": "verified",
	} {
		a, err := parseURL("mysql://u@db/shop?" + query)
		c := mysql.NewConfig()
		if err == nil {
			err = configureTLS(c, a)
		}
		if c.TLS != nil && !c.TLS.InsecureSkipVerify {
			c.TLSConfig = "verified"
		}
		if err != nil || c.TLSConfig != want {
			t.Errorf("%s: got %q, %v", query, c.TLSConfig, err)
		}
	}
}

// staysSecret pastes a password into URLs unescaped, as people do.
func staysSecret(t *testing.T, before, after string) {
	const secret = "s3cr3t"
	password := before + secret + after
	for _, form := range []string{"mysql://u:%s@db/shop", "jdbc:postgresql://db/shop?user=u&password=%s"} {
		db, shown := configure(map[string]string{"url": fmt.Sprintf(form, password)})
		if db != nil {
			shown += db.String()
		}
		if strings.Contains(shown, secret) {
			t.Fatalf("%q in %s shows as %s", password, form, shown)
		}
		if db, _ = configure(map[string]string{"url": fmt.Sprintf(form, strings.ReplaceAll(url.QueryEscape(password), "+", "%20"))}); db.password != password {
			t.Fatalf("%q, escaped, is read as %q", password, db.password)
		}
	}
}

func TestPasswordsStaySecret(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	marks := func() (s string) {
		for range random.IntN(5) {
			s += string("@:/?#&=%;1a "[random.IntN(12)])
		}
		return s
	}
	for range 3000 {
		staysSecret(t, marks(), marks())
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("jdbc:mysql://u:p@db:1/shop?useSSL=true")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseURL(text)
		if err == nil && (a.name == "" || a.host == "" || strings.Contains(a.String(), "@")) {
			t.Errorf("read as %v", a)
		}
	})
}
