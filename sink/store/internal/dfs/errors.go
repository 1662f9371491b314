package dfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"millrace/component"
)

// Exception is an error that a Hadoop daemon reported.
type Exception struct {
	Class   string // without its package
	Message string // without its stack trace
}

// NewException trims a Java class name and message.
func NewException(class, message string) *Exception {
	message, _, _ = strings.Cut(message, "\n")
	return &Exception{class[strings.LastIndexAny(class, ".$")+1:], strings.TrimSpace(message)}
}

func (e *Exception) Error() string { return e.Class + ": " + e.Message }

// Unwrap gives the exception's meaning in Go, if it has one.
func (e *Exception) Unwrap() error {
	switch {
	// WebHDFS passes some exceptions on inside another.
	case e.mentions("StandbyException"), e.mentions("ObserverRetryOnActiveException"):
		return ErrUnavailable
	case e.Class == "RetriableException" && !e.mentions("SafeModeException"):
		return ErrUnavailable
	case e.Class == "FileNotFoundException":
		return fs.ErrNotExist
	case e.mentions("ParentNotDirectoryException"), e.mentions("is not a directory"):
		return syscall.ENOTDIR
	case e.Class == "AccessControlException":
		return fs.ErrPermission
	}
	return nil
}

func (e *Exception) mentions(text string) bool { return strings.Contains(e.Error(), text) }

// localError is a failure of the staged file. It hides its cause from
// errors.Is, which would take it for the cluster's.
type localError struct{ cause error }

func (e *localError) Error() string { return "read the staged file: " + e.cause.Error() }

// IsLocal reports whether err came from reading the content given to Create.
func IsLocal(err error) bool {
	_, ok := errors.AsType[*localError](err)
	return ok
}

// UseKerberos is the advice for a cluster that turns simple authentication down.
const UseKerberos = "the cluster uses Kerberos: set hdfs.kerberosPrincipal, hdfs.kerberosKeytab and HADOOP_CONF_DIR"

// The first entry that an exception mentions applies.
var remedies = []struct{ sign, remedy string }{
	{"SafeModeException", "uploads resume when the NameNode leaves safe mode; see hdfs dfsadmin -safemode get"},
	{"QuotaExceededException", "raise the quota or delete files; see hdfs dfs -count -q. An upload reserves a whole block for each replica"},
	{"QuotaByStorageType", "raise the quota of that storage type; see hdfs dfs -count -q -t"},
	{"MaxDirectoryItemsExceeded", "use finer buckets in hdfs.path, or roll files less often"},
	{"PathComponentTooLong", "shorten hdfs.path or hdfs.filePrefix"},
	{"impersonate", "allow it with hadoop.proxyuser.USER.users and .hosts in the NameNode's core-site.xml, or change hdfs.proxyUser"},
	{"Unauthorized connection for super-user", "add this host to hadoop.proxyuser.USER.hosts in the NameNode's core-site.xml"},
	{"SIMPLE authentication is not enabled", UseKerberos},
	{"could only be", checkDataNodes},
}

const checkDataNodes = "check that the DataNodes are running, have space and can be reached from this host; see hdfs dfsadmin -report"

func (s *hdfsStore) explain(action, path string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s %s%s: %w", action, s.cluster.Endpoint, path, err)
	if remedy := remedyFor(err); remedy != "" && component.Remedy(err) == "" {
		return component.WithRemedy(err, "%s", remedy)
	}
	return err
}

func remedyFor(err error) string {
	if e, ok := errors.AsType[*Exception](err); ok {
		for _, r := range remedies {
			if e.mentions(r.sign) {
				return r.remedy
			}
		}
	}
	switch {
	case errors.Is(err, ErrUnavailable):
		return "check that a NameNode is running and active, and the address in hdfs.path; a nameservice needs HADOOP_CONF_DIR"
	case errors.Is(err, fs.ErrPermission):
		return "let the agent's HDFS user write to that directory, or change the user with HADOOP_USER_NAME, hdfs.kerberosPrincipal or hdfs.proxyUser"
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrExist):
		return "move the file that is in the way, or change hdfs.path"
	case errors.Is(err, ErrDataNode):
		return checkDataNodes
	}
	return ""
}
