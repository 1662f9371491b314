package s3

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"millrace/component"
)

var errNoCredentials = component.WithRemedy(errors.New("found no S3 credentials"),
	"set fs.s3a.access.key and fs.s3a.secret.key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or check the profile or role; Hadoop's JCEKS stores are not read")

// identity finds credentials. The library's chain alone would go on without any.
type identity struct {
	credentials.Chain
	current atomic.Pointer[credentials.Value]
}

func newIdentity(ls layers) (*identity, error) {
	// All three from one place: a token belongs to its own key.
	for _, l := range ls {
		access, secret, token := l("access.key"), l("secret.key"), l("session.token")
		if access != "" && secret != "" {
			value := credentials.Value{AccessKeyID: access, SecretAccessKey: secret, SessionToken: token, SignerType: credentials.SignatureV4}
			return &identity{Chain: credentials.Chain{Providers: []credentials.Provider{&credentials.Static{Value: value}}}}, nil
		} else if access+secret+token != "" {
			return nil, fmt.Errorf("only a part of the S3 credentials is set; set %saccess.key and %[1]ssecret.key in the same place", prefix)
		}
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	// Without one of these, the library's look-up of a role asks the instance's metadata service.
	inPod := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE")+os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")+os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != ""
	if inPod || !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		providers = append(providers, &credentials.IAM{Region: ls.region()})
	}
	return &identity{Chain: credentials.Chain{Providers: providers}}, nil
}

func (id *identity) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := id.Chain.RetrieveWithCredContext(cc)
	if err != nil || value.AccessKeyID == "" || value.SecretAccessKey == "" {
		return credentials.Value{}, errNoCredentials
	}
	id.current.Store(&value)
	return value, nil
}

// redact takes the credentials out of text, because a service may quote a request.
func (id *identity) redact(text string) string {
	if value := id.current.Load(); value != nil {
		for _, secret := range []string{value.SessionToken, value.SecretAccessKey, value.AccessKeyID} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "...")
			}
		}
	}
	return text
}
