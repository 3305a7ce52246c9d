package s3

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/stretchr/testify/require"

	"seqfs/internal/storage/internal/retry"
)

// headersOfRead connects as the environment says, and returns what a read sends.
func headersOfRead(t *testing.T, options Options, settings ...string) http.Header {
	t.Helper()
	headers := make(chan http.Header, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		serveVersion(w, r, "v1")
	}))
	defer server.Close()
	isolate(t, server.URL)
	setAll(t, settings...)
	_, err := readMiddle(t, connect(t, options))
	require.NoError(t, err)
	return <-headers
}

func setAll(t *testing.T, settings ...string) {
	t.Helper()
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestHeadersFollowTheOptions(t *testing.T) {
	plain := headersOfRead(t, Options{})
	require.Equal(t, "identity", plain.Get("Accept-Encoding"))
	require.Contains(t, plain.Get("Authorization"), "SignedHeaders=")
	require.NotContains(t, plain.Get("Authorization"), "accept-encoding")
	require.Empty(t, plain.Get("X-Amz-Request-Payer"))

	paid := headersOfRead(t, Options{RequesterPays: true})
	require.Equal(t, "requester", paid.Get("X-Amz-Request-Payer"))
	require.Contains(t, paid.Get("Authorization"), "x-amz-request-payer")

	require.Empty(t, headersOfRead(t, Options{NoSignRequest: true}).Get("Authorization"))
	require.Empty(t, headersOfRead(t, Options{NoSignRequest: true}, "AWS_ACCESS_KEY_ID=").Get("Authorization"))
}

func TestRegionComesFromEnvironmentProfileOrInstance(t *testing.T) {
	var lookups atomic.Int32
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
			_, _ = io.WriteString(w, "token")
			return
		}
		lookups.Add(1)
		_, _ = io.WriteString(w, `{"region": "cn-north-1"}`)
	}))
	defer metadata.Close()
	profile := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(profile, []byte("[default]\nregion = eu-west-3\n"), 0o600))

	for want, setting := range map[string]string{
		"eu-west-1":  "AWS_REGION=eu-west-1",
		"eu-west-2":  "AWS_DEFAULT_REGION=eu-west-2",
		"eu-west-3":  "AWS_CONFIG_FILE=" + profile,
		"cn-north-1": "AWS_REGION=",
		"us-east-1":  "AWS_EC2_METADATA_DISABLED=true",
	} {
		headers := headersOfRead(t, Options{},
			"AWS_REGION=", "AWS_EC2_METADATA_SERVICE_ENDPOINT="+metadata.URL, "AWS_EC2_METADATA_DISABLED=false", setting)
		require.Contains(t, headers.Get("Authorization"), "/"+want+"/s3/")
	}
	require.EqualValues(t, 1, lookups.Load())
}

func TestExpiredCredentialsAreReloaded(t *testing.T) {
	var valid atomic.Value
	var requests atomic.Int32
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.Header.Get("X-Amz-Security-Token") == valid.Load() {
			serveVersion(w, r, "v1")
		} else {
			refuse(w, http.StatusBadRequest, "ExpiredToken")
		}
	})
	file := filepath.Join(t.TempDir(), "credentials")
	setAll(t, "AWS_ACCESS_KEY_ID=", "AWS_SHARED_CREDENTIALS_FILE="+file)
	renew := func(token string) {
		valid.Store(token)
		profile := "[default]\naws_access_key_id = id\naws_secret_access_key = key\naws_session_token = " + token
		require.NoError(t, os.WriteFile(file, []byte(profile), 0o600))
	}
	renew("first")
	s := connect(t, Options{})

	valid.Store("second")
	_, err := readMiddle(t, s)
	require.ErrorContains(t, err, "ExpiredToken")
	require.EqualValues(t, 2, requests.Load())

	renew("second")
	_, err = readMiddle(t, s)
	require.NoError(t, err)

	renew("third")
	_, err = s.StatFile(object.Path)
	require.NoError(t, err)
}

var noPatience = retry.Limits{Stall: time.Second, Patience: 1, Deadline: time.Minute}

func TestNoURLGivesItsSecretAway(t *testing.T) {
	closed := hangingUp(t)
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("hush"), 0o600))
	once := func(o *endpointcreds.Options) { o.Retryer = aws.NopRetryer{} }
	role := " AWS_ACCESS_KEY_ID= AWS_ROLE_ARN=arn:aws:iam::1:role/r AWS_WEB_IDENTITY_TOKEN_FILE=" + token
	for _, variable := range []string{
		"AWS_ENDPOINT_URL=URL", "AWS_ENDPOINT_URL_S3=URL", "AWS_ENDPOINT_URL_STS=URL" + role,
		"AWS_CONTAINER_CREDENTIALS_FULL_URI=URL AWS_ACCESS_KEY_ID=",
	} {
		for _, url := range []string{
			"http://user:hush@" + closed, "http://user:hush/@" + closed, "user:hush@" + closed,
			"http://" + closed + "/hush", "http://" + closed + "/?token=hush",
		} {
			isolate(t, "http://"+closed)
			setAll(t, strings.Fields("AWS_MAX_ATTEMPTS=1 "+strings.Replace(variable, "=URL", "="+url, 1))...)
			s := &store{bucket: "bucket", limits: noPatience}
			err := s.connect(Options{}, loopbackOnly(), config.WithEndpointCredentialOptions(once))
			if err == nil {
				_, err = s.Stat("/key")
			}
			require.Error(t, err)
			require.NotContains(t, withoutSecrets(err).Error(), "hush", "%s %s", variable, url)
		}
	}
}
