package s3

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/stretchr/testify/require"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/readahead"
	"seqfs/internal/storage/internal/retry"
)

const content = "0123456789"

var object = storage.Entry{Path: "/dir/key", Size: int64(len(content)), Version: "v1"}

// isolate leaves the SDK no settings but dummy ones.
func isolate(t *testing.T, endpoint string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // restores it afterwards
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

// hangingUp returns the address of a server that answers nothing.
func hangingUp(t *testing.T) string {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(http.HandlerFunc(hangUp))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// loopbackOnly keeps the SDK from dialing anything else.
func loopbackOnly() func(*config.LoadOptions) error {
	return config.WithHTTPClient(awshttp.NewBuildableClient().WithDialerOptions(func(dialer *net.Dialer) {
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			if !netip.MustParseAddrPort(address).Addr().IsLoopback() {
				return fmt.Errorf("%s is not a loopback address", address)
			}
			return nil
		}
	}))
}

// serve returns a store, with short limits, whose server is handler.
func serve(t *testing.T, handler http.HandlerFunc) *store {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	isolate(t, server.URL)
	return connect(t, Options{})
}

func connect(t *testing.T, options Options) *store {
	t.Helper()
	limits := retry.Limits{Stall: 500 * time.Millisecond, Patience: time.Second, Deadline: time.Minute}
	s := &store{bucket: "bucket", limits: limits, writeLimits: retry.Upload, ahead: readahead.NewPool(readahead.Parallel)}
	require.NoError(t, s.connect(options, loopbackOnly()))
	return s
}

func serveVersion(w http.ResponseWriter, r *http.Request, version string) {
	w.Header().Set("ETag", `"`+version+`"`)
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message></Error>", code)
}

func readMiddle(t *testing.T, s *store) (string, error) {
	t.Helper()
	file, err := s.Open(object)
	require.NoError(t, err)
	defer file.Close()
	p := make([]byte, 4)
	n, err := file.ReadAt(p, 3)
	return string(p[:n]), err
}

func TestReadRefusesOtherBytesAtOnce(t *testing.T) {
	changed := storage.ErrChanged.Error()
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"replaced": {func(w http.ResponseWriter, r *http.Request) { serveVersion(w, r, "v2") }, changed},
		"If-Match ignored": {func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("If-Match")
			serveVersion(w, r, "v2")
		}, changed},
		"Range ignored": {func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			serveVersion(w, r, "v1")
		}, "asked for bytes 3-6 of 10"},
		"removed": {func(w http.ResponseWriter, _ *http.Request) { refuse(w, 404, "NoSuchKey") }, changed},
		"denied":  {func(w http.ResponseWriter, _ *http.Request) { refuse(w, 403, "AccessDenied") }, "permission denied"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests, pinned atomic.Int32
			got, err := readMiddle(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1); r.Header.Get("If-Match") == `"v1"` {
					pinned.Add(1)
				}
				test.handler(w, r)
			}))
			require.Empty(t, got)
			require.ErrorContains(t, err, "read s3://bucket/dir/key: "+test.want)
			require.EqualValues(t, 1, requests.Load())
			require.EqualValues(t, 1, pinned.Load())
		})
	}
}

func TestReadOutlastsAFaultAndReportsAnOutage(t *testing.T) {
	halfBody := func(w http.ResponseWriter) {
		w.Header().Set("ETag", `"v1"`)
		w.Header().Set("Content-Range", "bytes 3-6/10")
		w.Header().Set("Content-Length", "4")
		w.WriteHeader(http.StatusPartialContent)
		_, _ = io.WriteString(w, "34")
		w.(http.Flusher).Flush()
	}
	for name, fault := range map[string]http.HandlerFunc{
		"throttled":    func(w http.ResponseWriter, _ *http.Request) { refuse(w, 503, "SlowDown") },
		"hung up":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"silent":       func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"body cut":     func(w http.ResponseWriter, _ *http.Request) { halfBody(w) },
		"body stalled": func(w http.ResponseWriter, r *http.Request) { halfBody(w); <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			var faultsLeft atomic.Int32
			s := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if faultsLeft.Add(-1) >= 0 {
					fault(w, r)
				} else {
					serveVersion(w, r, "v1")
				}
			})
			faultsLeft.Store(1000)
			_, err := readMiddle(t, s)
			require.ErrorContains(t, err, "s3://bucket/dir/key")
			require.NotErrorIs(t, err, io.EOF)
			require.NotErrorIs(t, err, io.ErrUnexpectedEOF)

			faultsLeft.Store(1)
			s.limits.Patience = time.Minute
			got, err := readMiddle(t, s)
			require.NoError(t, err)
			require.Equal(t, "3456", got)
		})
	}
}

func TestRequestsMoveToTheBucketsRegion(t *testing.T) {
	got, err := readMiddle(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			serveVersion(w, r, "v1")
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
	}))
	require.NoError(t, err)
	require.Equal(t, "3456", got)
}

func servePage(w http.ResponseWriter, more string, keys ...string) {
	page := "<ListBucketResult><EncodingType>url</EncodingType>" + more
	for _, key := range keys {
		page += "<Contents><Key>" + key + "</Key><Size>1</Size><ETag>&quot;v1&quot;</ETag></Contents>"
	}
	_, _ = io.WriteString(w, page+"</ListBucketResult>")
}

func TestReadDirRefusesAListingThatIsCutShort(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { servePage(w, "<IsTruncated>true</IsTruncated>", "a") })
	_, err := s.ReadDir("/")
	require.ErrorContains(t, err, "cut the listing short")
}

func TestStatTellsObjectsFromPrefixes(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/bucket/dir/key":
			serveVersion(w, r, "v1")
		case r.Method == http.MethodHead:
			w.WriteHeader(http.StatusNotFound)
		case r.FormValue("prefix") == "dir/":
			servePage(w, "", "dir/key")
		default:
			servePage(w, "")
		}
	})
	for _, want := range []storage.Entry{
		object, {Path: "/dir", IsDir: true}, {Path: "/dir/", IsDir: true}, {Path: "/", IsDir: true},
	} {
		got, err := s.Stat(want.Path)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := s.Stat("/di")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestNewReportsMissingCredentialsWithoutSecrets(t *testing.T) {
	isolate(t, "http://"+hangingUp(t))
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	_, err := New("bucket", Options{}, loopbackOnly())
	require.ErrorContains(t, err, "open s3://bucket: no AWS credentials")

	profile := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(profile, []byte("[default]\ncredential_process = echo dummy-secret\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", profile)
	_, err = New("bucket", Options{}, loopbackOnly())
	require.ErrorContains(t, err, "credential_process")
	require.NotContains(t, err.Error(), "dummy-secret")
}
