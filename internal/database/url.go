package database

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
)

// address is a parsed URL.
type address struct {
	dialect                    *dialect
	host, name, user, password string
	parameters                 url.Values // the others, under the dialect's own names
}

// String leaves out all that may be secret.
func (a address) String() string { return a.dialect.scheme + "://" + a.host + "/" + a.name }

// parseURL reads a plain or a JDBC URL. Its errors quote no part of the text, since a stray character may put a password anywhere.
func parseURL(text string) (address, error) {
	u, err := url.Parse(strings.TrimPrefix(text, "jdbc:"))
	var query url.Values
	if err == nil {
		query, err = url.ParseQuery(u.RawQuery)
	}
	if err != nil || strings.Contains(text, "#") || strings.Contains(u.Path, "@") || u.Hostname() == "" || len(u.Path) < 2 {
		return address{}, errors.New("expected mysql://USER@HOST:PORT/DATABASE or postgres://USER@HOST:PORT/DATABASE, perhaps after jdbc:; " +
			"a password with punctuation in it belongs in password or passwordFile")
	}
	a := address{name: u.Path[1:], parameters: url.Values{}}
	switch u.Scheme {
	case "mysql", "mariadb":
		a.dialect = &mySQL
	case "postgres", "postgresql":
		a.dialect = &postgres
	default:
		return address{}, errors.New("only mysql://, mariadb://, postgres:// and postgresql:// are supported")
	}
	if strings.Contains(u.Host, ",") {
		return address{}, errors.New("the URL can name only one host")
	}
	a.host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), a.dialect.port))
	password, _ := u.User.Password()
	a.user, a.password = cmp.Or(u.User.Username(), query.Get("user")), cmp.Or(password, query.Get("password"))
	for name := range query {
		switch own, known := a.dialect.parameters[strings.ToLower(name)]; {
		case known:
			a.parameters.Set(own, query.Get(name))
		case name != "user" && name != "password" && !slices.Contains(jdbcOnly, strings.ToLower(name)):
			return address{}, fmt.Errorf("the URL has a parameter that is not supported; remove all but user, password, %s",
				strings.Join(slices.Sorted(maps.Keys(a.dialect.parameters)), ", "))
		}
	}
	return a, nil
}

// jdbcOnly are parameters that tune Java's drivers and mean nothing to ours.
var jdbcOnly = []string{
	"allowmultiqueries", "allowpublickeyretrieval", "autoreconnect", "characterencoding", "connecttimeout", "failoverreadonly",
	"rewritebatchedstatements", "servertimezone", "sockettimeout", "tinyint1isbit", "useunicode", "zerodatetimebehavior",
}
