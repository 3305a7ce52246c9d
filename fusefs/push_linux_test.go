package fusefs

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestNothingIsPushedToAKernelThatMayLeak(t *testing.T) {
	// With this personality, uname says 2.6. It is the thread's, which ends with the test.
	const uname26 = 0x20000
	runtime.LockOSThread()
	_, _, errno := unix.Syscall(unix.SYS_PERSONALITY, uname26, 0, 0)
	if errno != 0 {
		t.Skip(errno)
	}
	m, want := mountFiles(t, smallFiles, smallSize)
	got, messages := m.run(t, readAll)
	require.True(t, got == want)
	require.Equal(t, smallFiles, messages["READ"])
}

func TestNothingIsPushedOnceAnExitIsPrepared(t *testing.T) {
	m, want := mountFiles(t, smallFiles, smallSize)
	m.server.PrepareExit()
	got, messages := m.run(t, readAll)
	require.True(t, got == want)
	require.Equal(t, smallFiles, messages["READ"])
}
