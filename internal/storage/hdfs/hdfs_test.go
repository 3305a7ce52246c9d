package hdfs

import (
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	"github.com/stretchr/testify/require"

	"seqfs/internal/storage/internal/retry"
)

// What needs a real cluster is tested in scripts/interop.

func TestAuthoritiesLeadToNameNodes(t *testing.T) {
	conf := hadoopconf.HadoopConf{
		"fs.defaultFS":                    "hdfs://main",
		"dfs.nameservices":                "main,other",
		"dfs.ha.namenodes.main":           "a,b",
		"dfs.namenode.rpc-address.main.a": "a.example:1",
		"dfs.namenode.rpc-address.main.b": "b.example:2",
		"dfs.namenode.rpc-address.other":  "c.example:3",
	}
	for authority, want := range map[string][]string{
		"":            {"a.example:1", "b.example:2"},
		"other":       {"c.example:3"},
		"d.example":   {"d.example:8020"},
		"d.example:9": {"d.example:9"},
		"[::1]":       {"[::1]:8020"},
	} {
		resolved, err := resolveAuthority(conf, authority)
		require.NoError(t, err)
		require.Equal(t, want, nameNodes(conf, resolved), authority)
	}
	for _, defaultFS := range []string{"", "file:///", "viewfs://main"} {
		_, err := resolveAuthority(hadoopconf.HadoopConf{"fs.defaultFS": defaultFS}, "")
		require.ErrorContains(t, err, "HADOOP_CONF_DIR")
	}
}

func TestUmaskIsOctal(t *testing.T) {
	for value, want := range map[string]fs.FileMode{"": 0o022, "077": 0o077} {
		got, err := umask(hadoopconf.HadoopConf{"fs.permissions.umask-mode": value})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := umask(hadoopconf.HadoopConf{"fs.permissions.umask-mode": "u=rwx,g=,o="})
	require.ErrorContains(t, err, "octal")
}

func TestUnusableTicketCachesSayWhatToDo(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	for _, name := range []string{"KEYRING:persistent:0", "FILE:" + empty, empty + ".missing"} {
		t.Setenv("KRB5CCNAME", name)
		_, err := kerberosClient()
		require.ErrorContains(t, err, "run kinit", name)
		require.NotErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestSilentNameNodesAreAllTriedAndLeftWithNoOpenSocket(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "alice")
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
	s := &store{authority: "main", cluster: newCluster(gohdfs.ClientOptions{Addresses: addresses})}
	s.cluster.limits = retry.Limits{Stall: 50 * time.Millisecond, Patience: time.Second, Deadline: time.Minute}

	_, err := s.Stat("/file")
	require.ErrorContains(t, err, "stat hdfs://main/file")
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	for _, done := range closed {
		require.NoError(t, <-done)
	}
}
