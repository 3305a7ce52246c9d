package status

import (
	"crypto/rand"
	"io"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// served returns a mount that is in no table, with a device that no other has.
func served(t *testing.T, report func() Report) Mount {
	m := Mount{Dir: "/mnt/logs", Owner: os.Geteuid(), device: rand.Text()}
	server, err := m.Serve(report)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return m
}

func TestEachAnswerIsFresh(t *testing.T) {
	var records int64
	m := served(t, func() Report {
		records++
		return Report{Records: records, LastError: "a\nb"}
	})
	for want := range int64(3) {
		got, err := m.Ask()
		require.NoError(t, err)
		assert.Equal(t, Report{Dir: "/mnt/logs", Records: want + 1, LastError: "a\nb"}, got)
	}
}

func TestOnlyTheOwnersSocketIsBelieved(t *testing.T) {
	m := served(t, func() Report { return Report{} })
	m.Owner++
	_, err := m.dial()
	assert.ErrorIs(t, err, ErrNoServer)
}

func TestOtherUsersGetNothing(t *testing.T) {
	if os.Geteuid() != root {
		t.Skip("only root can be another user")
	}
	m := served(t, func() Report { return Report{} })
	dialed := make(chan *net.UnixConn)
	go func() {
		defer close(dialed)
		runtime.LockOSThread() // for good: the thread ends with the goroutine
		const nobody = 65534
		_, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, nobody, nobody, nobody)
		assert.Zero(t, errno)
		_, err := m.Ask()
		assert.ErrorIs(t, err, ErrNotOwner)
		if conn, err := m.dial(); assert.NoError(t, err) {
			dialed <- conn
		}
	}()
	conn := <-dialed
	require.NotNil(t, conn)
	defer conn.Close()
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Empty(t, answer)
}

func TestAServerThatIsStuck(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	patience = 10 * time.Millisecond
	asked, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	m := served(t, func() Report {
		close(asked)
		<-release
		return Report{}
	})
	_, err := m.Ask()
	<-asked
	assert.ErrorIs(t, err, ErrNoAnswer)
}

func TestTheMountThatHoldsAPath(t *testing.T) {
	table := []*mountinfo.Info{
		{ID: 1, Mountpoint: "/mnt/hidden"}, {ID: 2, Mountpoint: "/mnt"}, {ID: 3, Mountpoint: "/mnt/a"},
		{ID: 4, Mountpoint: "/mnt/a", VFSOptions: "ro,user_id=1000,group_id=7", Minor: 52}, {ID: 5, Mountpoint: "/"},
	}
	for path, want := range map[string]int{"/mnt/a": 4, "/mnt/a/b": 4, "/mnt/ab": 2, "/mnt/hidden": 2} {
		assert.Equal(t, want, holder(table, path).ID, path)
	}
	m := mountOf(table[3])
	assert.Equal(t, Mount{Dir: "/mnt/a", Owner: 1000, device: "0:52"}, m)
	assert.Equal(t, []bool{true, true, false}, []bool{m.admits(0), m.admits(1000), m.admits(7)})
}
