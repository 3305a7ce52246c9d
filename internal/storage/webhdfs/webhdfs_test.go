package webhdfs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/storage"
	"seqfs/internal/storage/hadoopconf"
	"seqfs/internal/storage/internal/readahead"
	"seqfs/internal/storage/internal/retry"
)

const content = "0123456789"

var listed = storage.Entry{Path: "/f", Size: 10, ModTime: time.UnixMilli(1000), Version: "7", Withheld: 0o137}

func listen(t *testing.T, handler http.HandlerFunc) (address string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// storeAt returns a store, with short limits, for a nameservice with these NameNodes.
func storeAt(t *testing.T, scheme string, nameNodes ...string) *store {
	t.Helper()
	t.Setenv("HADOOP_USER_NAME", "alice")
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")
	conf := hadoopconf.Conf{"dfs.nameservices": "ns", "dfs.ha.namenodes.ns": "0,1"}
	for i, address := range nameNodes {
		conf[fmt.Sprint("dfs.namenode.http-address.ns.", i)] = address
		conf[fmt.Sprint("dfs.namenode.https-address.ns.", i)] = address
	}
	s := &store{client: newClient(conf, scheme, "ns"), ahead: readahead.NewPool(readahead.Parallel)}
	s.limits = retry.Limits{Stall: time.Second, Patience: 10 * time.Second, Deadline: time.Minute}
	s.auth.negotiate = func(host string) (string, error) { return "Negotiate for-" + host, nil }
	return s
}

func throw(w http.ResponseWriter, status int, exception, message string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"RemoteException": {"exception": %q, "message": %q}}`, exception, message)
}

func statusJSON(name string, id, length, modified int) string {
	return fmt.Sprintf(`{"pathSuffix": %q, "type": "FILE", "permission": "640", "fileId": %d, "length": %d,
		"modificationTime": %d}`, name, id, length, modified)
}

// gateway serves one file itself, as HttpFS does.
func gateway(status, data string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("op") == "GETFILESTATUS" {
			_, _ = io.WriteString(w, `{"FileStatus": `+status+`}`)
			return
		}
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		rest := data[min(offset, len(data)):]
		if length, err := strconv.Atoi(r.FormValue("length")); err == nil {
			rest = rest[:min(length, len(rest))]
		}
		w.(http.Flusher).Flush() // so that no length is sent
		_, _ = io.WriteString(w, rest)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func unchanged() http.HandlerFunc { return gateway(statusJSON("", 7, 10, 1000), content) }

// redirecting is a NameNode that sends reads to the origin that choose returns.
func redirecting(choose func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("op") == "OPEN" {
			w.Header().Set("Location", choose(r)+r.URL.RequestURI())
			w.WriteHeader(http.StatusTemporaryRedirect)
		} else {
			unchanged()(w, r)
		}
	}
}

func readEnd(t *testing.T, s *store) error {
	t.Helper()
	file, err := s.Open(listed)
	require.NoError(t, err)
	defer file.Close()
	p := make([]byte, 4)
	if _, err = file.ReadAt(p, 6); err == nil {
		require.Equal(t, content[6:], string(p))
	}
	return err
}

func TestReadsAreTiedToTheListedVersion(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    error
	}{
		"unchanged":  {unchanged(), nil},
		"grown":      {gateway(statusJSON("", 7, 12, 2000), content+"ab"), nil},
		"replaced":   {gateway(statusJSON("", 8, 10, 1000), "abcdefghij"), storage.ErrChanged},
		"truncated":  {gateway(statusJSON("", 7, 8, 2000), content[:8]), storage.ErrChanged},
		"still open": {gateway(statusJSON("", 7, 10, 1000), content+"ab"), errStillOpen},
		"removed": {
			func(w http.ResponseWriter, _ *http.Request) { throw(w, 404, "FileNotFoundException", "") },
			storage.ErrChanged,
		},
	} {
		require.ErrorIs(t, readEnd(t, storeAt(t, "webhdfs", listen(t, test.handler))), test.want, name)
	}
}

func TestAFileThatIsTruncatedAndGrowsBackIsNotReadOn(t *testing.T) {
	var version atomic.Value
	version.Store(unchanged())
	s := storeAt(t, "webhdfs", listen(t, func(w http.ResponseWriter, r *http.Request) {
		version.Load().(http.HandlerFunc)(w, r)
	}))
	require.NoError(t, readEnd(t, s))
	version.Store(gateway(statusJSON("", 7, 12, 2000), "01abcdefghij"))
	require.ErrorIs(t, readEnd(t, s), storage.ErrChanged)
}

func TestAnOldFileThatProvesOpenIsMeasuredByTheNextListing(t *testing.T) {
	s := storeAt(t, "webhdfs", listen(t, func(w http.ResponseWriter, r *http.Request) {
		if status := statusJSON("f", 7, 10, 1000); r.FormValue("op") == "LISTSTATUS_BATCH" {
			_, _ = fmt.Fprintf(w, `{"DirectoryListing": {"partialListing": {"FileStatuses": {"FileStatus": [%s]}}}}`, status)
		} else {
			gateway(status, content+"ab")(w, r)
		}
	}))
	require.ErrorIs(t, readEnd(t, s), errStillOpen)
	entries, err := s.ReadDir("/")
	require.NoError(t, err)
	require.EqualValues(t, 12, entries[0].Size)
}

func TestStatCountsWhatAnOpenFileHasFlushed(t *testing.T) {
	got, err := storeAt(t, "webhdfs", listen(t, gateway(statusJSON("", 7, 4, 1000), content))).Stat("f")
	require.NoError(t, err)
	require.Equal(t, listed, got)
}

func TestRefusalsComeAtOnce(t *testing.T) {
	for want, refuse := range map[string]func(http.ResponseWriter){
		"file does not exist": func(w http.ResponseWriter) { throw(w, 404, "FileNotFoundException", "") },
		"permission denied (AccessControlException: No.)": func(w http.ResponseWriter) {
			throw(w, 500, "AccessControlException", "No.\n\tat org.apache")
		},
		"is WebHDFS served there": func(w http.ResponseWriter) { w.WriteHeader(http.StatusNotFound) },
		"not WebHDFS":             func(w http.ResponseWriter) { _, _ = io.WriteString(w, "{}") },
	} {
		var requests atomic.Int32
		_, err := storeAt(t, "webhdfs", listen(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			refuse(w)
		})).Stat("/f")
		require.ErrorContains(t, err, "stat webhdfs://ns/f: ")
		require.ErrorContains(t, err, want)
		require.EqualValues(t, 1, requests.Load(), want)
	}
}

func TestRequestsMoveToTheActiveNameNodeAndStay(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"standby": func(w http.ResponseWriter, _ *http.Request) { throw(w, 403, "StandbyException", "") },
		"silent":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		var requests atomic.Int32
		s := storeAt(t, "webhdfs", listen(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			fault(w, r)
		}), listen(t, unchanged()))
		require.NoError(t, readEnd(t, s), name)
		require.NoError(t, readEnd(t, s), name)
		require.EqualValues(t, 1, requests.Load(), name)
	}
}

func TestReadGoesRoundADeadDataNode(t *testing.T) {
	dataNode, dead := listen(t, unchanged()), listen(t, hangUp)
	require.NoError(t, readEnd(t, storeAt(t, "webhdfs", listen(t, redirecting(func(r *http.Request) string {
		if r.FormValue("excludedatanodes") == "127.0.0.1" {
			return "http://" + dataNode
		}
		return "http://" + dead
	})))))
}

func TestReadDirTakesPagesOrASlowWhole(t *testing.T) {
	listing := func(names ...string) string {
		for i, name := range names {
			names[i] = statusJSON(name, 7, 10, 1000)
		}
		return `{"FileStatuses": {"FileStatus": [` + strings.Join(names, ",") + `]}}`
	}
	paged := func(pages map[string]string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			last := r.FormValue("startafter")
			_, _ = fmt.Fprintf(w, `{"DirectoryListing": {"partialListing": %s, "remainingEntries": %d}}`,
				pages[last], max(0, 1-len(last)))
		}
	}
	for _, handler := range []http.HandlerFunc{
		paged(map[string]string{"": listing("a", "b+ &"), "b+ &": listing("c")}),
		func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("op") != "LISTSTATUS" {
				throw(w, 400, "IllegalArgumentException", "no such op")
				return
			}
			time.Sleep(1200 * time.Millisecond)
			_, _ = io.WriteString(w, listing("a", "b+ &", "c"))
		},
	} {
		entries, err := storeAt(t, "webhdfs", listen(t, handler)).ReadDir("/d")
		require.NoError(t, err)
		require.Len(t, entries, 3)
		require.Equal(t, []string{"/d/a", "/d/b+ &", "/d/c"}, []string{entries[0].Path, entries[1].Path, entries[2].Path})
	}
	for want, page := range map[string]string{"cut the listing short": listing(), "elsewhere": listing("../x")} {
		_, err := storeAt(t, "webhdfs", listen(t, paged(map[string]string{"": page}))).ReadDir("/d")
		require.ErrorContains(t, err, want)
	}
}

// guarded puts Kerberos before a server. It hands out what token returns, and accepts only that.
func guarded(token func() string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		shown := r.FormValue("delegation")
		switch {
		case shown != "" && shown != token():
			throw(w, 403, "InvalidToken", shown+" is expired")
		case shown == "" && (r.Header.Get("Authorization") != "Negotiate for-127.0.0.1" || r.FormValue("user.name") != ""):
			w.Header().Set("WWW-Authenticate", "Negotiate")
			w.WriteHeader(http.StatusUnauthorized)
		case r.FormValue("op") == "GETDELEGATIONTOKEN":
			_, _ = fmt.Fprintf(w, `{"Token": {"urlString": %q}}`, token())
		default:
			next(w, r)
		}
	}
}

func TestOneTicketBuysATokenUntilThatExpires(t *testing.T) {
	var day, tickets atomic.Int32
	token := func() string { return fmt.Sprint("hush", day.Load()) }
	s := storeAt(t, "webhdfs", listen(t, guarded(token, unchanged())))
	negotiate := s.auth.negotiate
	s.auth.negotiate = func(host string) (string, error) {
		tickets.Add(1)
		return negotiate(host)
	}
	for want := range int32(2) {
		require.NoError(t, readEnd(t, s))
		require.NoError(t, readEnd(t, s))
		require.Equal(t, want+1, tickets.Load())
		day.Add(1)
	}
}

func TestTicketsGoToNoDataNode(t *testing.T) {
	shown := make(chan string, 1)
	dataNode := listen(t, func(w http.ResponseWriter, r *http.Request) {
		shown <- r.Header.Get("Authorization")
		unchanged()(w, r)
	})
	noTokens := func() string { return "" }
	nameNode := guarded(noTokens, redirecting(func(*http.Request) string { return "http://" + dataNode }))
	require.NoError(t, readEnd(t, storeAt(t, "webhdfs", listen(t, nameNode))))
	require.Empty(t, <-shown)
}

func TestNoMessageHoldsTheToken(t *testing.T) {
	for _, dataNode := range []string{
		listen(t, hangUp), "127.0.0.1:port",
		listen(t, func(w http.ResponseWriter, r *http.Request) { throw(w, 403, "IOException", r.URL.String()) }),
		listen(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusForbidden) }),
	} {
		nameNode := redirecting(func(*http.Request) string { return "http://" + dataNode })
		s := storeAt(t, "webhdfs", listen(t, guarded(func() string { return "hush" }, nameNode)))
		s.limits.Patience = 1
		err := readEnd(t, s)
		require.Error(t, err)
		require.NotErrorIs(t, err, fs.ErrNotExist)
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestTLSIsVerifiedAndNeverDropped(t *testing.T) {
	var origin atomic.Value
	nameNode := httptest.NewUnstartedServer(redirecting(func(*http.Request) string { return origin.Load().(string) }))
	nameNode.Config.ErrorLog = log.New(io.Discard, "", 0)
	nameNode.StartTLS()
	defer nameNode.Close()
	dataNode := httptest.NewTLSServer(unchanged())
	defer dataNode.Close()
	origin.Store(dataNode.URL)
	s := storeAt(t, "swebhdfs", nameNode.Listener.Addr().String())
	s.limits.Patience = time.Hour
	require.ErrorContains(t, readEnd(t, s), "failed to verify certificate")

	s = storeAt(t, "swebhdfs", nameNode.Listener.Addr().String())
	s.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	s.transport.TLSClientConfig.RootCAs.AddCert(nameNode.Certificate())
	require.NoError(t, readEnd(t, s))
	origin.Store("http://" + listen(t, unchanged()))
	require.ErrorContains(t, readEnd(t, s), "without TLS")
}
