package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

// useS3 leaves the commands that a test starts no AWS settings but dummy keys and this endpoint.
func useS3(t *testing.T, endpoint string) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "hush",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

// serveObject answers for every key with a sample, and refuses the requests that allow does not accept.
func serveObject(t *testing.T, allow func(*http.Request) bool) (address string) {
	t.Helper()
	data, err := os.ReadFile(seqtest.Sample(t, "writables/int.seq"))
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !allow(r) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("ETag", `"v1"`)
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(data))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestEveryCommandThatTakesAURLHasTheRemoteFlags(t *testing.T) {
	root := newRootCommand()
	addRemoteFlags(root)
	for _, cmd := range root.Commands() {
		takesURL := !slices.Contains([]string{"unmount", "status", "man"}, cmd.Name())
		require.Equal(t, takesURL, cmd.Flags().Lookup("requester-pays") != nil, cmd.Name())
	}
}

func TestS3FlagsWorkAsFlagsAndMountOptions(t *testing.T) {
	const url = "s3://bucket/int.seq"
	for flag, allow := range map[string]func(*http.Request) bool{
		"no-sign-request": func(r *http.Request) bool { return r.Header.Get("Authorization") == "" },
		"requester-pays":  func(r *http.Request) bool { return r.Header.Get("X-Amz-Request-Payer") == "requester" },
	} {
		t.Run(flag, func(t *testing.T) {
			useS3(t, "http://"+serveObject(t, allow))
			require.Equal(t, statusFailure, seqtest.Run(t, "text", url).Status)
			want := seqtest.Run(t, "text", seqtest.Sample(t, "writables/int.seq"))
			require.Equal(t, want, seqtest.Run(t, "text", url, "--"+flag))
			require.NotEmpty(t, seqtest.ReadTree(t, seqtest.Mount(t, url, "-o", flag)))
		})
	}
}

func TestSecretsOfEndpointAndProxyStayOutOfSight(t *testing.T) {
	const url = "s3://bucket/int.seq"
	var isRefusing atomic.Bool
	proxy := serveObject(t, func(r *http.Request) bool {
		return r.Header.Get("Proxy-Authorization") != "" && !isRefusing.Load()
	})
	useS3(t, "http://user:hush@s3.invalid/hush") // only the proxy sees this name
	t.Setenv("HTTP_PROXY", "http://user:hush@"+proxy)
	cache := t.TempDir()
	index := seqtest.Command(t, "index", url)
	index.Env = append(index.Env, "XDG_CACHE_HOME="+cache)
	require.Zero(t, seqtest.Finish(t, index).Status)

	require.NotEmpty(t, seqtest.ReadTree(t, seqtest.Mount(t, url)))
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(t, err)
	require.Contains(t, string(mounts), url)
	info := seqtest.Run(t, "info", url)
	require.Zero(t, info.Status)
	isRefusing.Store(true)
	refusal := seqtest.Run(t, "info", url)
	require.Contains(t, refusal.Stderr, "permission denied")

	seen := seqtest.ReadTree(t, cache)
	require.NotEmpty(t, seen)
	seen["mount table"], seen["info"], seen["refusal"] = string(mounts), info.Stdout+info.Stderr, refusal.Stderr
	for name, text := range seen {
		require.False(t, strings.Contains(text, "hush"), name)
	}
}
