package hdfs

import (
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"

	"seqfs/internal/storage/hadoopconf"
	"seqfs/internal/storage/internal/retry"
)

// What needs a real cluster is tested in scripts/interop.

func newTestStore(conf hadoopconf.Conf, nameNodes ...string) *store {
	site := site{conf: conf, authority: "main", nameNodes: nameNodes}
	return &store{site: site, cluster: newCluster(site)}
}

func TestCallsGoUnprotectedOnlyWhereHadoopsWould(t *testing.T) {
	for _, c := range []struct {
		accepted, offered string
		isAllowed         bool
	}{
		{"", "auth", true}, {"authentication, privacy", "auth-conf,auth", true}, {"Privacy,authentication", "auth", true},
		{"", "auth-conf", false}, {"", "auth-int", false}, {"privacy", "auth", false},
		{"privacy,authentication", "auth,auth-conf", false},
	} {
		err := site{conf: hadoopconf.Conf{"hadoop.rpc.protection": c.accepted}}.
			checkRPCProtection(strings.Split(c.offered, ","))
		require.Equal(t, c.isAllowed, err == nil, c)
	}
}

func TestAFileListedWithoutItsBlocksIsMeasured(t *testing.T) {
	require.True(t, mayBeOpen(new(gohdfs.FileStatus)))
}

func TestAWebServerIsNotTakenForAnOutage(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "alice")
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() { // it answers once, so a second attempt would end in another error
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	_, err = newTestStore(nil, listener.Addr().String()).Stat("/file")
	require.ErrorContains(t, err, "use webhdfs://")
}

func TestSilentNameNodesAreAllTriedAndLeftWithNoOpenSocket(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "alice")
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")
	var addresses []string
	var closed []chan error
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		done := make(chan error, 1)
		addresses, closed = append(addresses, listener.Addr().String()), append(closed, done)
		go func() {
			conn, err := listener.Accept()
			if err == nil {
				defer conn.Close()
				_, err = io.Copy(io.Discard, conn)
			}
			done <- err
		}()
	}
	s := newTestStore(nil, addresses...)
	s.cluster.limits = retry.Limits{Stall: 50 * time.Millisecond, Patience: time.Second, Deadline: time.Minute}

	_, err := s.Stat("/file")
	require.ErrorContains(t, err, "stat hdfs://main/file")
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	for _, done := range closed {
		require.NoError(t, <-done)
	}
}
