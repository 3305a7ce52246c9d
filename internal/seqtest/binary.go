package seqtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// workDir holds the binary and its cache for one run of a test package.
var workDir string

// Main runs the tests of a package that uses the binary. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if workDir, err = os.MkdirTemp("", "seqtest-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(workDir)
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	if workDir == "" {
		return "", errors.New("TestMain does not call seqtest.Main")
	}
	binary := filepath.Join(workDir, "bin", "seqfs")
	compile := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/seqfs")
	compile.Dir = Root()
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return binary, nil
})

// Binary returns the path of seqfs, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	require.NoError(t, err)
	return binary
}

// Command prepares a run of seqfs that keeps its cache away from the user's. Append to Env to change that.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+filepath.Join(workDir, "cache"))
	return cmd
}

// A Result is what a command left behind.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs seqfs to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Finish runs a prepared command to its end. A panic in it fails the test.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	require.NotContains(t, stderr.String(), "goroutine ")
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// NeedMounts skips the test where FUSE is unusable. Under CI=true it fails the test instead.
func NeedMounts(t testing.TB) {
	t.Helper()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err == nil {
		err = device.Close()
	}
	if err == nil && os.Geteuid() != 0 {
		_, err = exec.LookPath("fusermount3")
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("cannot mount on this %s machine: %v", runtime.GOOS, err)
	}
	require.NoError(t, err)
}

// Mount mounts source until the test ends, and returns the mount point.
func Mount(t testing.TB, source string, flags ...string) string {
	t.Helper()
	NeedMounts(t)
	dir := filepath.Join(t.TempDir(), "mnt")
	mounted := Run(t, append([]string{"mount", source, dir}, flags...)...)
	require.Zero(t, mounted.Status, mounted.Stderr)
	t.Cleanup(func() {
		unmounted := Run(t, "unmount", dir)
		require.Zero(t, unmounted.Status, unmounted.Stderr)
	})
	return dir
}
