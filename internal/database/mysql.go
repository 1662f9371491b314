package database

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var mySQL = dialect{
	scheme: "mysql", port: "3306", quote: "`",
	parameters: map[string]string{
		"sslmode": "sslmode", "ssl-mode": "sslmode", "sslrootcert": "sslrootcert",
		"usessl": "usessl", "requiressl": "requiressl", "verifyservercertificate": "verify",
	},
	placeholder: func(int) string { return "?" },
	connector:   mySQLConnector,
	code: func(err error) string {
		if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
			return strconv.Itoa(int(e.Number))
		}
		return ""
	},
	noTable:  []string{"1146"},
	badValue: []string{"1267", "1270", "1271", "1525", "3854", "3988"}, // characters that the column's set lacks, or a bad date

	// The server drops a client that pauses for net_write_timeout, which is a minute unless set.
	setUp:      "SET NAMES utf8mb4, time_zone = '+00:00', net_write_timeout = 3600, sql_select_limit = 18446744073709551615",
	types:      map[string]string{"TIMESTAMP": instantType},
	bigInteger: "SIGNED",
	primaryKey: func(table string) (string, []string) {
		return "SHOW KEYS FROM " + table + " WHERE Key_name = 'PRIMARY'", nil
	},
}

func mySQLConnector(a address, password func() (string, error)) (driver.Connector, error) {
	c := mysql.NewConfig()
	c.Net, c.Addr, c.DBName, c.User, c.Logger = "tcp", a.host, a.name, a.user, &mysql.NopLogger{}
	if err := configureTLS(c, a); err != nil {
		return nil, err
	}
	if err := c.Apply(mysql.BeforeConnect(func(_ context.Context, c *mysql.Config) (err error) {
		c.Passwd, err = password()
		return err
	})); err != nil {
		return nil, err
	}
	return mysql.NewConnector(c)
}

// configureTLS takes the modes of Connector/J and of libpq, and Connector/J's older switches.
func configureTLS(c *mysql.Config, a address) error {
	is := func(name, value string) bool { return strings.EqualFold(a.parameters.Get(name), value) }
	mode, roots := strings.ReplaceAll(strings.ToLower(a.parameters.Get("sslmode")), "_", "-"), a.parameters.Get("sslrootcert")
	switch {
	case mode != "":
	case is("usessl", "false"):
		mode = "disabled"
	case is("verify", "true") || roots != "":
		mode = "verify-identity"
	case is("usessl", "true") || is("requiressl", "true"):
		mode = "required"
	}
	switch mode {
	case "disabled", "disable":
		c.TLSConfig = "false"
	case "", "preferred", "prefer":
		c.TLSConfig = "preferred"
	case "required", "require":
		c.TLSConfig = "skip-verify"
	case "verify-identity", "verify-full", "verify-ca":
		c.TLS = &tls.Config{}
	default:
		return errors.New("sslMode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	if roots == "" {
		return nil
	} else if c.TLS == nil {
		return errors.New("sslrootcert needs sslMode=VERIFY_IDENTITY")
	}
	certificates, err := os.ReadFile(roots)
	if c.TLS.RootCAs = x509.NewCertPool(); err == nil && !c.TLS.RootCAs.AppendCertsFromPEM(certificates) {
		err = errors.New("the file holds no PEM certificate")
	}
	if err != nil {
		return fmt.Errorf("sslrootcert: %w", err)
	}
	return nil
}
