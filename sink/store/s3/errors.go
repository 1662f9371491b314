package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"

	"millrace/component"
)

const (
	checkCredentials = "check the access key, its secret and its token, and fs.s3a.endpoint.region"
	checkRegion      = "set fs.s3a.endpoint and fs.s3a.endpoint.region to those of the bucket"
	checkEndpoint    = "check fs.s3a.endpoint, and that the service is running; many need fs.s3a.path.style.access = true"
	maxMessage       = 300
)

var remedies = map[string]string{
	"AccessDenied": "check the credentials, and allow them s3:PutObject, s3:GetObject, s3:DeleteObject, s3:AbortMultipartUpload, " +
		"s3:ListMultipartUploadParts, s3:ListBucket and s3:ListBucketMultipartUploads",
	"InvalidAccessKeyId":                 checkCredentials,
	"SignatureDoesNotMatch":              checkCredentials,
	"InvalidToken":                       checkCredentials,
	"ExpiredToken":                       "renew the temporary credentials, or use a role, which renews them itself",
	"RequestTimeTooSkewed":               "set this host's clock",
	"NoSuchBucket":                       "create the bucket, or correct hdfs.path",
	"AuthorizationHeaderMalformed":       checkRegion,
	"PermanentRedirect":                  checkRegion,
	"IllegalLocationConstraintException": checkRegion,
	"KeyTooLongError":                    "shorten hdfs.path or hdfs.filePrefix",
	"SlowDown":                           "uploads go on more slowly; if it lasts, roll files less often",
}

// code returns the service's name for an error, or "".
func code(err error) string { return minio.ToErrorResponse(err).Code }

func (b *bucket) explain(ctx context.Context, action, path string, err error) error {
	if err == nil {
		return nil
	}
	remedy := ""
	if ctx.Err() != nil {
		err = ctx.Err()
	} else if refusal, ok := errors.AsType[minio.ErrorResponse](err); ok && refusal.StatusCode != 0 {
		if refusal.StatusCode == http.StatusForbidden || refusal.StatusCode == http.StatusBadRequest {
			b.credentials.Expire() // their file may have newer ones
		}
		if remedy = remedies[refusal.Code]; remedy == "" {
			remedy = checkEndpoint
		}
		// A new error, because the old one also holds the service's words unredacted.
		text := b.identity.redact(fmt.Sprintf("%v (%s, HTTP %d)", err, refusal.Code, refusal.StatusCode))
		err = fmt.Errorf("%.*s", maxMessage, strings.Join(strings.Fields(text), " "))
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		err, remedy = fmt.Errorf("%s: %w", b.client.EndpointURL().Host, failure.Err), networkRemedy(err)
	}
	if err = fmt.Errorf("%s s3a://%s%s: %w", action, b.name, path, err); remedy != "" {
		return component.WithRemedy(err, "%s", remedy)
	}
	return err
}

func networkRemedy(err error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "set AWS_CA_BUNDLE to a PEM file with the service's CA, and use a host name that the certificate has"
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return "that port does not speak TLS: begin fs.s3a.endpoint with http://, or use the HTTPS port"
	case errors.Is(err, os.ErrDeadlineExceeded):
		return "nothing moved within hdfs.callTimeout; " + checkEndpoint
	}
	return checkEndpoint
}
