package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/encrypt"

	"millrace/component"
	"millrace/conf"
	"millrace/sink/store/hadoopconf"
)

const prefix = "fs.s3a."

var options = []conf.Option{
	{Key: prefix + "endpoint", Type: "host or URL", Meaning: "For `s3a://`: the service. Else `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, or Amazon S3. Each `fs.s3a` key may be in `core-site.xml` instead."},
	{Key: prefix + "endpoint.region", Type: "text", Meaning: "The region that requests are signed for. Else `AWS_REGION`, `AWS_DEFAULT_REGION`, or what the service says of the bucket."},
	{Key: prefix + "connection.ssl.enabled", Type: "boolean", Default: "true", Meaning: "Uses TLS to an endpoint that has no scheme."},
	{Key: prefix + "path.style.access", Type: "boolean", Default: "false", Meaning: "Puts the bucket in the URL's path instead of its host name, as always for an IP address or `localhost`."},
	{Key: prefix + "access.key", Type: "secret", Secret: true, Meaning: "The access key. Else the AWS variables, the shared credentials file, or the role of the pod or instance."},
	{Key: prefix + "secret.key", Type: "secret", Secret: true, Meaning: "Its secret."},
	{Key: prefix + "session.token", Type: "secret", Secret: true, Meaning: "Its token, if it is temporary."},
	{Key: prefix + "multipart.size", Type: "size, such as 64M", Default: "64M", Meaning: "The size of an upload's parts, from 5M to 5G. A part is not held in memory."},
	{Key: prefix + "encryption.algorithm", Type: "AES256, SSE-KMS", Meaning: "Asks for server-side encryption. Unset, the bucket's default applies."},
	{Key: prefix + "encryption.key", Type: "secret", Secret: true, Meaning: "For SSE-KMS: the key's ID or ARN."},
	{Key: prefix + "acl.default", Type: "text", Meaning: "A canned ACL for new objects, such as BucketOwnerFullControl."},
}

// To pass over these would write as somebody else, or by another route, than Hadoop does.
var unsupported = []struct{ key, remedy string }{
	{"assumed.role.arn", "give the agent that role through a web identity, an instance profile or credential_process"},
	{"proxy.host", "set HTTPS_PROXY for the agent"},
}

// S3's limits on a multipart upload.
const (
	minPartSize = 5 << 20
	maxPartSize = 5 << 30
	maxParts    = 10_000
)

// layer looks up an fs.s3a key, by the rest of its name, in one place.
type layer func(key string) string

// layers are the places that settings come from, strongest first.
type layers []layer

func newLayers(bucket string, sink map[string]string, site hadoopconf.Conf) layers {
	return layers{
		func(key string) string { return sink[prefix+key] },
		func(key string) string { return site.Get(prefix + "bucket." + bucket + "." + key) },
		func(key string) string { return site.Get(prefix + key) },
	}
}

// get takes a key and its older names.
func (ls layers) get(names ...string) string {
	for _, l := range ls {
		for _, name := range names {
			if value := l(name); value != "" {
				return value
			}
		}
	}
	for _, option := range options {
		if option.Key == prefix+names[0] {
			return option.Default
		}
	}
	return ""
}

func (ls layers) is(key string) (bool, error) {
	choice, err := conf.OneOf(ls.get(key), "true", "false")
	if err != nil {
		return false, fmt.Errorf("%s%s is %q: %w", prefix, key, ls.get(key), err)
	}
	return choice == "true", nil
}

func (ls layers) refuseUnsupported() error {
	for _, u := range unsupported {
		if ls.get(u.key) != "" {
			return component.WithRemedy(fmt.Errorf("Hadoop's configuration sets %s%s, which is not supported", prefix, u.key), //nolint:staticcheck // a name
				"%s, and point HADOOP_CONF_DIR at a configuration without that key", u.remedy)
		}
	}
	return nil
}

func (ls layers) region() string {
	return cmp.Or(ls.get("endpoint.region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
}

func (ls layers) endpoint() (*url.URL, error) {
	amazon := "s3.amazonaws.com" // the library finds the region's own host
	if strings.HasPrefix(ls.region(), "cn-") {
		amazon = "s3." + ls.region() + ".amazonaws.com.cn"
	}
	text := cmp.Or(ls.get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), amazon)
	secure, err := ls.is("connection.ssl.enabled")
	if err != nil {
		return nil, err
	}
	if !strings.Contains(text, "://") {
		text = map[bool]string{true: "https://", false: "http://"}[secure] + text
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.Path != "" || u.RawQuery != "" {
		// Not quoted, because it may hold a password.
		return nil, component.WithRemedy(errors.New("the S3 endpoint is not a host or an http(s) URL without user and path"),
			"correct %sendpoint or AWS_ENDPOINT_URL, as in https://s3.example.com:9000", prefix)
	}
	return u, nil
}

func (ls layers) addressing(bucket string, endpoint *url.URL) (minio.BucketLookupType, error) {
	inPath, err := ls.is("path.style.access")
	host := endpoint.Hostname()
	// No wildcard certificate covers a bucket with a dot.
	if inPath || host == "localhost" || net.ParseIP(host) != nil || endpoint.Scheme == "https" && strings.Contains(bucket, ".") {
		return minio.BucketLookupPath, err
	}
	return minio.BucketLookupDNS, err
}

func (ls layers) partSize() (int64, error) {
	text := ls.get("multipart.size")
	size, ok := hadoopconf.ParseSize(text)
	if !ok || size < minPartSize || size > maxPartSize {
		return 0, fmt.Errorf("%smultipart.size is %q: expected a size from 5M to 5G", prefix, text)
	}
	return size, nil
}

var cannedACLs = []string{"private", "public-read", "public-read-write", "authenticated-read", "aws-exec-read", "bucket-owner-read", "bucket-owner-full-control"}

// creation returns what is asked of each new object.
func (ls layers) creation() (create minio.PutObjectOptions, err error) {
	if name := ls.get("acl.default"); name != "" {
		for _, acl := range cannedACLs {
			if name == acl || strings.EqualFold(name, strings.ReplaceAll(acl, "-", "")) {
				create.UserMetadata = map[string]string{"x-amz-acl": acl}
			}
		}
		if create.UserMetadata == nil {
			return create, fmt.Errorf("%sacl.default is %q: expected one of %s", prefix, name, strings.Join(cannedACLs, ", "))
		}
	}
	key := ls.get("encryption.key", "server-side-encryption.key")
	switch algorithm := ls.get("encryption.algorithm", "server-side-encryption-algorithm"); {
	case strings.EqualFold(algorithm, "SSE-KMS"):
		create.ServerSideEncryption, err = encrypt.NewSSEKMS(key, nil)
	case algorithm != "" && !strings.EqualFold(algorithm, "AES256"):
		err = fmt.Errorf("%sencryption.algorithm is %q: expected AES256 or SSE-KMS, or none for the bucket's default", prefix, algorithm)
	case key != "":
		err = fmt.Errorf("%sencryption.key is set, but only SSE-KMS uses it; set %[1]sencryption.algorithm, or remove the key", prefix)
	case algorithm != "":
		create.ServerSideEncryption = encrypt.NewSSE()
	}
	return create, err
}
