package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

func isMounted(t *testing.T, dir string) bool {
	mounts, err := mountinfo.GetMounts(mountinfo.SingleEntryFilter(dir))
	require.NoError(t, err)
	return len(mounts) > 0
}

// serveInFront starts a server that the test can signal, and returns once it is mounted.
func serveInFront(t *testing.T, source string, flags ...string) (server *exec.Cmd, dir string) {
	seqtest.NeedMounts(t)
	dir = filepath.Join(t.TempDir(), "mnt")
	server = seqtest.Command(t, append([]string{"mount", "-f", source, dir}, flags...)...)
	stderr, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { seqtest.Run(t, "unmount", dir) })
	line, err := bufio.NewReader(stderr).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, "mounted")
	return server, dir
}

func TestPackedLinesMountAsTheirSources(t *testing.T) {
	want, byKey := map[string]string{}, map[string]map[string]string{}
	for name, content := range seqtest.ReadTarGz(t, seqtest.Sample(t, "logs/sources.tar.gz")) {
		want[path.Base(name)] = content
		for line := range strings.Lines(content) {
			key, value, _ := strings.Cut(line, "\t")
			if byKey[key] == nil {
				byKey[key] = map[string]string{}
			}
			byKey[key][path.Base(name)] += value
		}
	}
	require.Len(t, want, 100)
	for _, sample := range []string{"logs/relative-keys.seq", "logs/uri-keys.seq"} {
		dir := seqtest.Mount(t, seqtest.Sample(t, sample))
		require.Equal(t, want, seqtest.ReadTree(t, dir))
		for key, files := range byKey {
			require.Equal(t, files, seqtest.ReadTree(t, filepath.Join(dir, "by-key", key)))
		}
		require.NoDirExists(t, filepath.Join(dir, "by-key", "absent"))
	}
}

func TestPackedFilesMountAsTheirSources(t *testing.T) {
	sources := t.TempDir()
	require.NoError(t, exec.Command("tar", "-xzf", seqtest.Sample(t, "files/sources.tar.gz"), "-C", sources).Run())
	for _, sample := range []string{"files/relative-keys.seq", "files/uri-keys.seq"} {
		dir := seqtest.Mount(t, seqtest.Sample(t, sample))
		result := seqtest.Finish(t, inShell(t, `diff -r "$(dirname "$(find "$1" -name README.txt)")" "$2"`, sources, dir))
		require.Equal(t, seqtest.Result{}, result)
	}
}

func TestAMountShowsEveryRecordOnce(t *testing.T) {
	source, count, want := awkwardNames(t)
	requireEachRecordOnce(t, seqtest.ReadTree(t, seqtest.Mount(t, source, "--layout", "files")), count, want)
}

func TestReadersInOrderGetPushedFilesRight(t *testing.T) {
	want := map[string]string{}
	var pairs []archive.Pair
	for i := range 3000 {
		size := []int{0, 1, 4095, 4096, 4097, 9000}[i%6]
		if i%500 == 7 {
			size = 300_000
		}
		pair := archive.Pair{Key: fmt.Sprintf("d%d/%04d.txt", i/700, i),
			Value: strings.Repeat(fmt.Sprintf("%04d", i), size)[:size]}
		pairs, want[pair.Key] = append(pairs, pair), pair.Value
	}
	dir := seqtest.Mount(t, archive.Format{Compression: seqfile.PerBlock, Binary: true}.Temp(t, pairs), "--cache-size",
		"1MiB")
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() { assert.True(t, assert.ObjectsAreEqual(want, seqtest.ReadTree(t, dir))) })
		time.Sleep(20 * time.Millisecond) // so that one leads and the others catch up
	}
	readers.Wait()
}

func TestAttributesAndRefusedWrites(t *testing.T) {
	source := smallLogs(t)
	packed := time.Date(2011, 3, 4, 5, 6, 7, 0, time.UTC)
	require.NoError(t, os.Chtimes(source, packed, packed))
	dir := seqtest.Mount(t, source, "-o", "rw")
	file := filepath.Join(dir, "b.log")

	var stat unix.Stat_t
	require.NoError(t, unix.Stat(file, &stat))
	require.EqualValues(t, []int64{unix.S_IFREG | 0o444, 13, 1, int64(os.Getuid()), packed.Unix()},
		[]int64{int64(stat.Mode), stat.Size, stat.Blocks, int64(stat.Uid), stat.Mtim.Sec})
	require.Equal(t, "555\n255\n", seqtest.Finish(t, inShell(t, `stat -c %a "$1/d"; stat -f -c %l "$1"`, dir)).Stdout)

	_, openErr := os.OpenFile(file, os.O_RDWR, 0)
	for _, err := range []error{
		openErr, os.Truncate(file, 0), os.Remove(file), os.Chmod(file, 0o777), os.Rename(file, file+"2"),
		os.Mkdir(filepath.Join(dir, "new"), 0o777), os.WriteFile(filepath.Join(dir, "new"), nil, 0o666),
	} {
		require.ErrorIs(t, err, syscall.EROFS)
	}
}

func TestBadInputMountsNothing(t *testing.T) {
	seqtest.NeedMounts(t)
	work := t.TempDir()
	good, err := os.ReadFile(seqtest.Sample(t, "logs/relative-keys.seq"))
	require.NoError(t, err)
	for _, c := range []struct {
		name    string
		content []byte
		status  int
		message string
	}{
		{"missing", nil, statusFailure, "no such file"},
		{"text", []byte("hello, world"), statusFailure, "not a SequenceFile"},
		{"cut", good[:len(good)-10], statusDamaged, "cut short"},
		{"codec", bytes.Replace(good, []byte("GzipCodec"), []byte("MystCodec"), 1), statusFailure, "MystCodec"},
	} {
		source, dir, cache := filepath.Join(work, c.name), filepath.Join(work, "mnt"), t.TempDir()
		if c.content != nil {
			require.NoError(t, os.WriteFile(source, c.content, 0o666))
		}
		cmd := seqtest.Command(t, "mount", source, dir)
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+cache)
		requireRefusal(t, seqtest.Finish(t, cmd), c.status, source, c.message)
		require.NoDirExists(t, dir)
		require.Empty(t, seqtest.ReadTree(t, cache))
	}

	source := smallLogs(t)
	requireRefusal(t, seqtest.Run(t, "mount", source, work), statusFailure, "not empty")
	requireRefusal(t, seqtest.Run(t, "mount", source, source), statusFailure, "not a directory")
	requireRefusal(t, seqtest.Run(t, "mount", source, seqtest.Mount(t, source)), statusFailure, "busy")
	requireRefusal(t, seqtest.Run(t, "mount", source, work, "-o", "salvge"), statusFailure, "did you mean salvage")
	requireRefusal(t, seqtest.Run(t, "unmount", work), statusFailure, "not a seqfs mount")
}

func TestSignalsAndUnmountEndTheServer(t *testing.T) {
	for _, end := range []func(*exec.Cmd, string) error{
		func(server *exec.Cmd, _ string) error { return server.Process.Signal(syscall.SIGINT) },
		func(server *exec.Cmd, _ string) error { return server.Process.Signal(syscall.SIGTERM) },
		func(_ *exec.Cmd, dir string) error { return seqtest.Command(t, "unmount", dir).Run() },
	} {
		server, dir := serveInFront(t, smallLogs(t))
		require.NoError(t, end(server, dir))
		require.NoError(t, server.Wait())
		require.False(t, isMounted(t, dir))
	}
}

func TestUnmountExplainsABusyMountAndClearsADeadOne(t *testing.T) {
	source := smallLogs(t)
	server, dir := serveInFront(t, source)
	held, err := os.Open(filepath.Join(dir, "b.log"))
	require.NoError(t, err)
	defer held.Close()
	requireRefusal(t, seqtest.Run(t, "unmount", dir), statusFailure, "is busy")

	require.NoError(t, server.Process.Kill())
	require.Error(t, server.Wait())
	requireRefusal(t, seqtest.Run(t, "mount", source, dir), statusFailure, "seqfs unmount")
	stdoutOf(t, "unmount", dir)
	require.False(t, isMounted(t, dir))
}

func TestUnmountClearsAServerThatHangs(t *testing.T) {
	needRoot(t)
	server, dir := serveInFront(t, smallLogs(t))
	// A mount's first close waits for the server, and starting a command closes a copy of every open file.
	first, err := os.Open(filepath.Join(dir, "b.log"))
	require.NoError(t, err)
	require.NoError(t, first.Close())
	open, err := os.Open(filepath.Join(dir, "b.log"))
	require.NoError(t, err)
	defer open.Close()
	require.NoError(t, server.Process.Signal(syscall.SIGSTOP))
	require.NoError(t, unix.Waitid(unix.P_PID, server.Process.Pid, new(unix.Siginfo), unix.WSTOPPED, nil))
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()

	stdoutOf(t, "unmount", dir)
	require.False(t, isMounted(t, dir))
	_, err = open.Read(make([]byte, 1))
	require.ErrorIs(t, err, syscall.ENOTCONN)
}

func TestASignalLeavesANewerMountAlone(t *testing.T) {
	needRoot(t)
	source := smallLogs(t)
	old, dir := serveInFront(t, source)
	open, err := os.Open(filepath.Join(dir, "b.log"))
	require.NoError(t, err)
	require.NoError(t, unix.Unmount(dir, unix.MNT_DETACH))
	stdoutOf(t, "mount", source, dir)

	ended := make(chan error)
	go func() { ended <- old.Wait() }()
	for waiting := true; waiting; { // the first signal tries to unmount, and a later one kills
		_ = old.Process.Signal(syscall.SIGTERM)
		select {
		case <-ended:
			waiting = false
		case <-time.After(200 * time.Millisecond):
		}
	}
	_ = open.Close()
	require.True(t, isMounted(t, dir))
}

func TestAnIndexFileMayBeOverwrittenUnderAMount(t *testing.T) {
	source, index := smallLogs(t), filepath.Join(t.TempDir(), "index")
	stdoutOf(t, "index", source, "--index", index)
	dir := seqtest.Mount(t, source, "--index", index)
	require.NoError(t, os.Truncate(index, 0))
	require.Equal(t, "7\tone\n7\tfour\n", seqtest.ReadTree(t, dir)["b.log"])
}

func TestLargeFilesMakeRoomForEachOtherInTMPDIR(t *testing.T) {
	needRoot(t)
	temporary := t.TempDir()
	require.NoError(t, unix.Mount("none", temporary, "tmpfs", 0, "size=60m"))
	defer func() { require.NoError(t, unix.Unmount(temporary, 0)) }()
	var pairs []archive.Pair
	for _, letter := range []string{"a", "b", "c", "d"} {
		pairs = append(pairs, archive.Pair{Key: letter + ".bin", Value: strings.Repeat(letter, 17<<20)})
	}
	source, out := archive.Format{Compression: seqfile.PerBlock, Binary: true}.Temp(t, pairs), t.TempDir()
	extract := seqtest.Command(t, "extract", source, out)
	extract.Env = append(extract.Env, "TMPDIR="+temporary)
	require.Equal(t, seqtest.Result{}, seqtest.Finish(t, extract))
	require.True(t, seqtest.ReadTree(t, out)["d.bin"] == pairs[3].Value)
}

func TestDamageInValuesIsEIOAndALogLine(t *testing.T) {
	seqtest.NeedMounts(t)
	source, intact := withBadValues(t)
	dir, cache := t.TempDir(), t.TempDir()
	mount := seqtest.Command(t, "mount", source, dir)
	mount.Env = append(mount.Env, "XDG_CACHE_HOME="+cache)
	require.Zero(t, seqtest.Finish(t, mount).Status)
	defer stdoutOf(t, "unmount", dir)

	_, err := os.ReadFile(filepath.Join(dir, "9.txt"))
	require.ErrorIs(t, err, syscall.EIO)
	for name, want := range intact {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
	log, err := os.ReadFile(filepath.Join(cache, "seqfs", logName))
	require.NoError(t, err)
	require.Regexp(t, `9.txt.*damaged.seq: damaged at offset \d+`, string(log))
}

func TestAChangedSourceGivesItsOldBytesOrEIO(t *testing.T) {
	version := func(letter string) []byte {
		return archive.Format{Binary: true}.Bytes(t, []archive.Pair{{Key: "a.txt", Value: strings.Repeat(letter, 100_000)}})
	}
	for name, change := range map[string]func(source string, old os.FileInfo) error{
		"truncated": func(source string, _ os.FileInfo) error { return os.Truncate(source, 5000) },
		"renamed":   func(source string, _ os.FileInfo) error { return os.Rename(source, source+".old") },
		"deleted":   func(source string, _ os.FileInfo) error { return os.Remove(source) },
		"rewritten": func(source string, _ os.FileInfo) error { return os.WriteFile(source, version("n"), 0) },
		"rewritten with its old time": func(source string, old os.FileInfo) error {
			require.NoError(t, os.WriteFile(source, version("n"), 0))
			return os.Chtimes(source, time.Time{}, old.ModTime())
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := filepath.Join(t.TempDir(), "archive.seq")
			require.NoError(t, os.WriteFile(source, version("o"), 0o666))
			old, err := os.Stat(source)
			require.NoError(t, err)
			dir := seqtest.Mount(t, source)
			require.NoError(t, change(source, old))
			if got, err := os.ReadFile(filepath.Join(dir, "a.txt")); err != nil {
				require.ErrorIs(t, err, syscall.EIO)
			} else {
				require.True(t, strings.Repeat("o", 100_000) == string(got))
			}
		})
	}
}

func TestAMountPointInsideTheSource(t *testing.T) {
	seqtest.NeedMounts(t)
	source := filepath.Dir(smallLogs(t))
	dir := filepath.Join(source, "mnt")
	stdoutOf(t, "mount", source, dir)
	defer stdoutOf(t, "unmount", dir)
	require.Len(t, seqtest.ReadTree(t, dir), 2)
}

func needRoot(t *testing.T) {
	seqtest.NeedMounts(t)
	if os.Geteuid() != 0 {
		t.Skip("only root can run this")
	}
}

// openToAll returns a temporary directory that any user can enter.
func openToAll(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Chmod(dir, 0o777))
	return dir
}

func TestOtherUsersNeedAllowOther(t *testing.T) {
	needRoot(t)
	const stranger = 65534
	for options, allowed := range map[string]bool{
		"ro": false, "allow_other": true, "allow_other,umask=077": false,
		fmt.Sprint("allow_other,umask=077,uid=", stranger): true,
	} {
		dir := openToAll(t)
		stdoutOf(t, "mount", smallLogs(t), dir, "-o", options)
		cat := exec.Command("cat", filepath.Join(dir, "b.log"))
		cat.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: stranger, Gid: stranger}}
		cat.Stderr = io.Discard
		assert.Equal(t, allowed, cat.Run() == nil, options)
		stdoutOf(t, "unmount", dir)
	}
}

func TestAUserMountsThroughTheHelper(t *testing.T) {
	needRoot(t)
	if _, err := exec.LookPath("fusermount3"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	// A private mount namespace gets a /dev/fuse that users may open, whatever the mode of the real one.
	script := `
		cd "$1"; cp "$(command -v seqfs)" .; cp "$2" 'a,b\,rw c.seq'; chmod a+r *.seq
		mkdir dev; mount -t tmpfs tmpfs dev; mknod -m 666 dev/fuse c 10 229; mount --bind dev/fuse /dev/fuse
		XDG_CACHE_HOME=$1/cache setpriv --reuid 65534 --regid 65534 --clear-groups bash -ec '
			./seqfs mount a,b*.seq mnt; trap "./seqfs unmount mnt" EXIT
			cat mnt/by-key/7/b.log; stat -c %u mnt/b.log; findmnt -no SOURCE mnt
			findmnt -no VFS-OPTIONS mnt | cut -d, -f1
			(cd mnt; ../seqfs unmount . 2>&1 | grep -o "is busy")'
		ls -A mnt`
	dir := openToAll(t)
	cmd := inShell(t, script, dir, smallLogs(t))
	cmd.SysProcAttr = privateMounts()
	result := seqtest.Finish(t, cmd)
	require.Zero(t, result.Status, result.Stderr)
	require.Equal(t, "one\nfour\n65534\n"+dir+`/a,b\,rw c.seq`+"\nro\nis busy\n", result.Stdout)
}

func privateMounts() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
}

func TestFstabAndOverlay(t *testing.T) {
	needRoot(t)
	// mount(8) looks for helpers in /sbin, so a private mount namespace lays ours over that.
	script := `
		cd "$1"; mkdir helpers mnt rw merged
		ln -s "$(command -v seqfs)" helpers/mount.seqfs
		mount -t overlay overlay -o "lowerdir=helpers:$(realpath /sbin)" /sbin
		echo "$2 $1/mnt seqfs noauto,nofail,_netdev,user,x-systemd.automount,values-only,value-schema=\"$3\" 0 0" > fstab
		mount -T fstab "$1/mnt"; trap 'umount -l mnt' EXIT
		findmnt -no SOURCE,FSTYPE mnt
		mount -t tmpfs tmpfs rw; mkdir rw/upper rw/work
		mount -t overlay overlay -o lowerdir=mnt,upperdir=rw/upper,workdir=rw/work merged
		echo more >> merged/donations.seq
		awk -F'\t' '{ count[NF]++ } END { print count[9], count[1] }' merged/donations.seq
		umount merged`
	source := seqtest.Sample(t, "custom/donations.seq")
	cmd := inShell(t, script, t.TempDir(), source, donationFields)
	cmd.SysProcAttr = privateMounts()
	result := seqtest.Finish(t, cmd)
	require.Zero(t, result.Status, result.Stderr)
	require.Equal(t, source+" fuse.seqfs\n30 1\n", result.Stdout)
}
