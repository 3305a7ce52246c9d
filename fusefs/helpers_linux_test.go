package fusefs

import (
	"log"
	"maps"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/internal/seqtest"
)

// openView returns the view of an archive, and a function that says how many blocks it has decoded.
func openView(t *testing.T, path string, options index.Options) (v *view.View, decoded func() int) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	v, err := view.Open(t.Context(), path, view.Options{Index: options})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, v.Close()) })
	return v, func() int { return int(v.Stats().Decoded) }
}

// A countedMount is a real mount that counts the kernel's messages.
type countedMount struct {
	fuse.RawFileSystem
	dir     string
	server  *Server
	decoded func() int

	mu       sync.Mutex
	messages map[string]int // by kind
}

func mountCounted(t *testing.T, path string, indexOptions index.Options) *countedMount {
	seqtest.NeedMounts(t)
	v, decoded := openView(t, path, indexOptions)
	options := Options{UID: uint32(os.Getuid()), Log: log.New(t.Output(), "", 0)}
	a := newAdapter(v, options)
	m := &countedMount{RawFileSystem: a, dir: t.TempDir(), decoded: decoded, messages: map[string]int{}}
	server, err := serve(a, m, m.dir, options)
	require.NoError(t, err)
	m.server = server
	t.Cleanup(func() {
		require.NoError(t, server.Detach())
		<-server.Done()
	})
	return m
}

// run runs a script with the mount point as $1, and returns its output and the messages that it caused. The reader
// is another process, because one that reads its own mount can deadlock.
func (m *countedMount) run(t *testing.T, script string) (output string, messages map[string]int) {
	m.mu.Lock()
	clear(m.messages)
	m.mu.Unlock()
	result := seqtest.Finish(t, exec.Command("bash", "-euo", "pipefail", "-c", script, "bash", m.dir))
	require.Zero(t, result.Status, result.Stderr)
	m.mu.Lock()
	defer m.mu.Unlock()
	return result.Stdout, maps.Clone(m.messages)
}

func (m *countedMount) count(kind string) fuse.RawFileSystem {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.messages[kind]++
	return m.RawFileSystem
}

type cancel = <-chan struct{}

func (m *countedMount) Lookup(c cancel, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return m.count("LOOKUP").Lookup(c, in, name, out)
}

func (m *countedMount) GetAttr(c cancel, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return m.count("GETATTR").GetAttr(c, in, out)
}

func (m *countedMount) GetXAttr(c cancel, in *fuse.InHeader, name string, out []byte) (uint32, fuse.Status) {
	return m.count("GETXATTR").GetXAttr(c, in, name, out)
}

func (m *countedMount) Open(c cancel, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return m.count("OPEN").Open(c, in, out)
}

func (m *countedMount) OpenDir(c cancel, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return m.count("OPENDIR").OpenDir(c, in, out)
}

func (m *countedMount) Flush(c cancel, in *fuse.FlushIn) fuse.Status {
	return m.count("FLUSH").Flush(c, in)
}

func (m *countedMount) Read(c cancel, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	return m.count("READ").Read(c, in, buffer)
}

func (m *countedMount) ReadDir(c cancel, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return m.count("READDIR").ReadDir(c, in, out)
}

func (m *countedMount) ReadDirPlus(c cancel, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return m.count("READDIR").ReadDirPlus(c, in, out)
}
