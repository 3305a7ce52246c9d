//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/scripts/internal/servers"
)

const (
	// A part rolls after this many events, which come in bursts. So rolls do not hang on the machine's speed.
	eventsPerPart = 200
	flumeParts    = 5
	burstSize     = 20

	followOften   = "--follow=100ms"
	flumePatience = 2 * time.Minute // for each thing that has to happen
)

// flumeAgent copies the lines that come to a port into two directories. A checksummed local file holds back what is
// flushed, which tears its last record; on HDFS a part grows by hflush.
const flumeAgent = `
a.sources = in
a.sources.in.type = netcat
a.sources.in.bind = 127.0.0.1
a.sources.in.port = %d
a.sources.in.channels = local hdfs
a.channels = local hdfs
a.sinks = local hdfs
`

const flumeSink = `
a.channels.NAME.type = memory
a.channels.NAME.capacity = 10000
a.channels.NAME.keep-alive = 1
a.sinks.NAME.type = hdfs
a.sinks.NAME.channel = NAME
a.sinks.NAME.hdfs.path = %s
a.sinks.NAME.hdfs.inUsePrefix = %s
a.sinks.NAME.hdfs.batchSize = 10
a.sinks.NAME.hdfs.rollCount = %d
a.sinks.NAME.hdfs.rollSize = 0
a.sinks.NAME.hdfs.rollInterval = 0
a.sinks.NAME.hdfs.minBlockReplicas = 1
a.sinks.NAME.hdfs.callTimeout = 120000
`

// A background is a process that runs until the test ends.
type background struct {
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func startBackground(t *testing.T, cmd *exec.Cmd) *background {
	t.Helper()
	b := &background{cmd: cmd}
	cmd.Stdout, cmd.Stderr = &b.stdout, &b.stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()         // reports the signal
		if t.Failed() {
			t.Logf("%.80s: %.8000s", cmd, b.stderr.String())
		}
	})
	return b
}

// startFlume returns a connection that takes events.
func startFlume(t *testing.T, localURL, hdfsURL string) *bufio.ReadWriter {
	t.Helper()
	dir := t.TempDir()
	classPathFile, conf := filepath.Join(dir, "classpath"), filepath.Join(dir, "agent.properties")
	outputOf(t, exec.Command("mvn", "-q", "-B", "-f", filepath.Join(seqtest.Root(), "scripts", "flume"),
		"dependency:build-classpath", "-Dmdep.outputFile="+classPathFile))
	classPath, err := os.ReadFile(classPathFile)
	require.NoError(t, err)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	sink := func(name, url, prefix string) string {
		return fmt.Sprintf(strings.ReplaceAll(flumeSink, "NAME", name), url, prefix, eventsPerPart)
	}
	require.NoError(t, os.WriteFile(conf, []byte(fmt.Sprintf(flumeAgent, listener.Addr().(*net.TCPAddr).Port)+
		sink("local", localURL, ".")+sink("hdfs", hdfsURL, "_")), 0o644))

	startBackground(t, exec.Command("java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Djava.net.preferIPv4Stack=true", "-cp", os.Getenv("HADOOP_CONF_DIR")+":"+string(classPath),
		"org.apache.flume.node.Application", "--name", "a", "--conf-file", conf, "--no-reload-conf"))
	var conn net.Conn
	await(t, func(c *assert.CollectT) {
		conn, err = net.Dial("tcp", listener.Addr().String())
		assert.NoError(c, err)
	})
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	return bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
}

func await(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, flumePatience, 50*time.Millisecond)
}

// sendEvents returns the events' lines once the agent has taken them all.
func sendEvents(t *testing.T, agent *bufio.ReadWriter, first, count int) (lines string) {
	t.Helper()
	for i := first; i < first+count; i++ {
		line := fmt.Sprintf("event %d %s\n", i, strings.Repeat("x", 50+i%300))
		_, _ = agent.WriteString(line) // Flush has the error
		require.NoError(t, agent.Flush())
		answer, err := agent.ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, "OK\n", answer)
		lines += line
	}
	return lines
}

// withoutKeys drops the time that Flume gives each event.
func withoutKeys(text string) (events string) {
	for line := range strings.Lines(text) {
		_, event, _ := strings.Cut(line, "\t")
		events += event
	}
	return events
}

// A flumeWatch is the readers of one sink, all started before its first part.
type flumeWatch struct {
	url, mount string
	text       *background
	tails      []*background // one for each part
}

// tailPart starts tail -f on the next part, while Flume still has that open.
func (w *flumeWatch) tailPart(t *testing.T) {
	t.Helper()
	var parts []fs.DirEntry
	await(t, func(c *assert.CollectT) {
		parts, _ = fs.ReadDir(os.DirFS(w.mount), ".")
		parts = slices.DeleteFunc(parts, fs.DirEntry.IsDir)
		assert.Len(c, parts, len(w.tails)+1)
	})
	name := filepath.Join(w.mount, parts[len(w.tails)].Name())
	w.tails = append(w.tails, startBackground(t, exec.Command("tail", "-f", "-s", "0.1", "-n", "+1", name)))
}

func (w *flumeWatch) tailed() (text string) {
	for _, tail := range w.tails {
		text += tail.stdout.String()
	}
	return text
}

func TestFollowingFlume(t *testing.T) {
	cluster, local := startCluster(t, servers.Simple), t.TempDir()
	onHDFS := &flumeWatch{url: "hdfs://" + cluster.NameNodes[0].Addr() + cluster.aliceDir(t, "/flume")}
	watches := []*flumeWatch{{url: "file://" + local}, onHDFS}
	for _, w := range watches {
		w.mount = seqtest.Mount(t, w.url, followOften)
		w.text = startBackground(t, seqtest.Command(t, "text", "--raw", followOften, w.url))
	}
	agent := startFlume(t, watches[0].url, onHDFS.url)

	var sent string
	for count := 0; count < flumeParts*eventsPerPart; count += burstSize {
		sent += sendEvents(t, agent, count, burstSize)
		await(t, func(c *assert.CollectT) { assert.Equal(c, sent, withoutKeys(onHDFS.text.stdout.String())) })
		if count%eventsPerPart == eventsPerPart/2 {
			for _, w := range watches {
				w.tailPart(t)
			}
		}
	}
	// One more event closes the last full part. It opens another, where a local file holds it back.
	extra := sendEvents(t, agent, flumeParts*eventsPerPart, 1)

	for _, w := range watches {
		all := sent
		if w == onHDFS {
			all += extra
		}
		await(t, func(c *assert.CollectT) {
			assert.Equal(c, all, withoutKeys(w.text.stdout.String()), "text --follow %s", w.url)
			assert.Equal(c, sent, withoutKeys(w.tailed()), "tail -f %s", w.url)
		})
		tree, shown := seqtest.ReadTree(t, w.mount), ""
		for _, name := range slices.Sorted(maps.Keys(tree)) {
			assert.Regexp(t, `^FlumeData\.\d+$`, name)
			shown += tree[name]
		}
		assert.Equal(t, all, withoutKeys(shown), "the tree of %s", w.url)
		assert.Empty(t, w.text.stderr.String())
		assert.Contains(t, runSeqfs(t, "status", "--json", w.mount), `"errors":0`)
	}
}
