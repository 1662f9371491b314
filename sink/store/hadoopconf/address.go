package hadoopconf

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"millrace/component"
)

// DefaultFS returns this host's fs.defaultFS as an endpoint, such as
// "hdfs://namenode:8020", or "" if it is not set.
func DefaultFS() (string, error) {
	conf, err := Load()
	if err != nil {
		return "", err
	}
	return conf.defaultFS()
}

func (c Conf) defaultFS() (string, error) {
	value := c.Get("fs.defaultFS", "fs.default.name")
	if value == "" {
		return "", nil
	}
	scheme, rest, ok := strings.Cut(value, "://")
	if strings.HasPrefix(value, "file:/") {
		return "file://", nil
	} else if !ok {
		scheme, rest = "hdfs", value // Hadoop still takes a bare host:port
	}
	if scheme = strings.ToLower(scheme); scheme == "viewfs" {
		return "", component.WithRemedy(fmt.Errorf("fs.defaultFS is %s, and viewfs mount tables are not supported", value),
			"put the mount's target in hdfs.path, as hdfs://NAMESERVICE/path")
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + authority, nil
}

var protocols = map[string]struct{ key, port string }{
	"hdfs":     {"dfs.namenode.rpc-address", "8020"},
	"webhdfs":  {"dfs.namenode.http-address", "9870"},
	"swebhdfs": {"dfs.namenode.https-address", "9871"},
}

// NameNodes returns the host:port of each NameNode behind an authority: a
// nameservice, a comma-separated list of hosts, or "" for fs.defaultFS. The
// scheme is hdfs, webhdfs or swebhdfs.
func (c Conf) NameNodes(scheme, authority string) ([]string, error) {
	hosts, err := c.hosts(scheme, authority)
	if err != nil {
		return nil, err
	}
	for i, address := range hosts {
		host, port := splitPort(address)
		port = cmp.Or(port, protocols[scheme].port)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.ContainsAny(host, "${}@/?# []") {
			return nil, fmt.Errorf("%q is not a NameNode's HOST or HOST:PORT", address)
		}
		hosts[i] = net.JoinHostPort(host, port)
	}
	return hosts, nil
}

func (c Conf) hosts(scheme, authority string) ([]string, error) {
	defaultScheme := scheme
	if authority == "" {
		endpoint, err := c.defaultFS()
		if err != nil {
			return nil, err
		}
		defaultScheme, authority, _ = strings.Cut(endpoint, "://")
	}
	service, _ := splitPort(authority)
	key := protocols[scheme].key + "." + service
	var keys []string
	for _, id := range c.List("dfs.ha.namenodes." + service) {
		keys = append(keys, key+"."+id)
	}
	if keys == nil && slices.Contains(c.List("dfs.nameservices"), service) {
		keys = []string{key}
	}
	if keys == nil {
		if authority == "" || defaultScheme != scheme {
			return nil, component.WithRemedy(fmt.Errorf("%s:// names no NameNode, and fs.defaultFS gives none for it", scheme),
				"write %s://HOST:PORT/path, or set HADOOP_CONF_DIR", scheme)
		}
		return strings.Split(authority, ","), nil
	}
	hosts := make([]string, len(keys))
	for i, key := range keys {
		if hosts[i] = c.Get(key); hosts[i] == "" {
			return nil, component.WithRemedy(fmt.Errorf("nameservice %s lacks an address", service), "set %s in hdfs-site.xml", key)
		}
	}
	return hosts, nil
}

func splitPort(address string) (host, port string) {
	if host, port, err := net.SplitHostPort(address); err == nil {
		return host, port
	}
	return strings.Trim(address, "[]"), ""
}
