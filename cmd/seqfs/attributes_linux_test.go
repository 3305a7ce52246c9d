package main

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/internal/seqtest"
)

// oddTree makes "tree", with the times, modes, links and directories that are easiest to lose.
const oddTree = `
	mkdir -p tree/d/deep tree/empty/too tree/tmp tree/closed; cd tree
	for f in a secret program shared d/f d/deep/g closed/h; do printf 'k\t%s\n' $f >$f; done; : >nothing
	ln -s d/f link; ln -s nowhere dangling; ln -s /etc/passwd absolute; ln -s ../a d/up; ln -s d dirlink
	chmod 600 secret; chmod 751 program; chmod 666 shared; chmod 444 d/f; chmod 1777 tmp; chmod 700 closed; chmod 750 .
	touch -d '1969-07-20 20:17:40.123456789Z' a empty/too; touch -h -d '2001-02-03 04:05:06.5Z' link dangling d .
	touch -d '2300-01-01Z' program; cd ..
`

// findAll describes every file below dir as find sees it, with the permissions under a mask.
func findAll(t *testing.T, dir string, mask fs.FileMode) (lines []string) {
	t.Helper()
	const script = `find . -name by-key -prune -o -printf '%m %p %y %T@ %l' \( -type d -o -printf ' %s' \) -printf '\n'`
	result := runScript(t, dir, script+` | while read m rest; do printf '%s %o\n' "$rest" $((0$m & `+
		strconv.Itoa(int(mask))+`)); done | sort`)
	require.Empty(t, result.Stderr)
	return strings.Split(result.Stdout, "\n")
}

func TestATreeSurvivesPackExtractAndMount(t *testing.T) {
	for name, pack := range map[string]string{
		"files":     "seqfs pack tree a.seq",
		"lines":     "seqfs pack tree a.seq --lines",
		"tar":       "tar --format=posix -C tree -cf - . | seqfs pack - a.seq",
		"tar lines": "tar --format=posix -C tree -cf - . | seqfs pack - a.seq --lines",
	} {
		t.Run(name, func(t *testing.T) {
			dir := afterScript(t, oddTree+pack+`
				umask 077; seqfs extract a.seq out; seqfs extract a.seq again; seqfs extract a.seq again --force
				mkdir untarred; seqfs extract a.seq - | tar -xpf - -C untarred`)
			want := findAll(t, dir+"/tree", 0o7777)
			require.Len(t, want, 21)
			for _, out := range []string{"out", "again", "untarred"} {
				require.Equal(t, want, findAll(t, dir+"/"+out, 0o7777), out)
			}
			mount, lazy := seqtest.Mount(t, dir+"/a.seq"), seqtest.Mount(t, dir+"/a.seq", "--lazy")
			for _, mount := range []string{mount, lazy} {
				require.Equal(t, findAll(t, dir+"/tree", 0o1555), findAll(t, mount, 0o7777))
			}

			if _, err := exec.LookPath("rsync"); err != nil {
				t.Skip(err)
			}
			require.Equal(t, seqtest.Result{}, runScript(t, dir, "rsync -anci --delete tree/ out/; "+
				"rsync -anci --no-perms --delete --exclude /by-key tree/ "+mount+"/"))
		})
	}
}

func TestCommandsShowAndFollowLinks(t *testing.T) {
	dir := afterScript(t, oddTree+"chmod 6755 tree/program; ln -s loop tree/loop; seqfs pack tree a.seq")
	listing := runScript(t, dir, "TZ=UTC seqfs ls -lR a.seq | tr -s ' '").Stdout
	for _, line := range []string{
		"-rw-r--r-- 4 1969-07-20 20:17:40 a\n", "lrwxrwxrwx 3 2001-02-03 04:05:06 link -> d/f\n",
		"-rwsr-sr-x 10 2300-01-01 00:00:00 program\n", "drwxr-xr-x 0 1969-07-20 20:17:40 empty/too\n", "drwxrwxrwt 0 ",
	} {
		require.Contains(t, listing, line)
	}
	require.Equal(t, "k\td/f\nk\ta\n", runScript(t, dir, "seqfs cat a.seq link dirlink/up").Stdout)
	for path, want := range map[string]string{"absolute": "out of the tree", "dangling": "no such", "loop": "too many"} {
		result := runScript(t, dir, "seqfs cat a.seq "+path)
		require.NotZero(t, result.Status)
		require.Contains(t, result.Stderr, want)
	}
	require.Equal(t, "755\n555\n", runScript(t, dir, "seqfs extract a.seq out program; stat -c %a out/program "+
		seqtest.Mount(t, dir+"/a.seq")+"/program").Stdout)
	require.Less(t, len(runScript(t, dir, "seqfs info a.seq; seqfs info --json a.seq").Stdout), 2000)
}

func TestAViewIsAFileSystemWithLinks(t *testing.T) {
	dir := afterScript(t, oddTree+"rm tree/dangling tree/absolute; seqfs pack tree a.seq")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	v, err := view.Open(context.Background(), dir+"/a.seq", view.Options{})
	require.NoError(t, err)
	defer v.Close()
	require.NoError(t, fstest.TestFS(v.FS(), "a", "link", "d/up", "empty/too"))
	target, err := fs.ReadLink(v, "dirlink/up")
	require.NoError(t, err)
	require.Equal(t, "../a", target)
}

func TestAMountEnforcesPackedModes(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can read as another user")
	}
	dir := afterScript(t, `mkdir -p tree/closed
		for f in open secret closed/f; do echo "2027-01-01T00:00:00Z $f" >tree/$f; done
		chmod 600 tree/secret; chmod 700 tree/closed; seqfs pack tree a.seq --lines`)
	mount := seqtest.Mount(t, dir+"/a.seq", "-o", "allow_other", "--time", "start")
	for name, isOpen := range map[string]bool{"open": true, "secret": false, "closed/f": false, "timeline": false} {
		require.FileExists(t, mount+"/"+name)
		cat := exec.Command("cat", mount+"/"+name)
		cat.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		output, err := cat.CombinedOutput()
		require.Equal(t, isOpen, err == nil, "%s: %s", name, output)
	}
}

func TestRepeatedPathsKeepTheirOwnAttributes(t *testing.T) {
	dir := afterScript(t, `
		echo one >f; chmod 604 f; touch -d @200 f; ln -s first l; tar -cf t.tar f l l --hard-dereference
		echo two >f; chmod 640 f; touch -d @100 f; ln -sf second l; tar -rf t.tar f l
		seqfs pack - files.seq <t.tar; seqfs pack - lines.seq --lines <t.tar
		seqfs extract files.seq files; seqfs extract lines.seq lines`)
	require.Equal(t, "files/f 604 200\nfiles/f~2 640 100\nlines/f 600 200\nfirst\nsecond\n",
		runScript(t, dir, "stat -c '%n %a %Y' files/f* lines/f*; readlink files/l*").Stdout)
}

func TestADirectoryThatIsNotShownStillKeepsItsFilesPrivate(t *testing.T) {
	dir := afterScript(t, `
		mkdir -p tree/d source; echo text >tree/d/f
		chmod 700 tree; seqfs pack tree source/a.seq; seqfs extract source top
		chmod 755 tree; chmod 700 tree/d; seqfs pack tree b.seq; seqfs extract b.seq stripped --strip-prefix d/`)
	requireModes(t, dir, map[string]os.FileMode{"top/d/f": 0o600, "stripped/f": 0o600})
	require.NoDirExists(t, dir+"/stripped/d")
}

func TestDamagedAttributesAreNamedAndCostNoRecord(t *testing.T) {
	dir := afterScript(t, oddTree+"seqfs pack tree a.seq")
	data, err := os.ReadFile(dir + "/a.seq")
	require.NoError(t, err)
	copy(data[bytes.Index(data, []byte("seqfs.attributes"))+60:], "AAAAAAAA")
	require.NoError(t, os.WriteFile(dir+"/a.seq", data, 0o600))

	for _, command := range []string{"ls", "verify", "ls --salvage a.seq >/dev/null; seqfs ls"} {
		result := runScript(t, dir, "seqfs "+command+" a.seq")
		require.Equal(t, statusDamaged, result.Status, command)
		require.Contains(t, result.Stdout+result.Stderr, "seqfs.attributes", command)
	}
	result := runScript(t, dir, "seqfs cat a.seq d/f --salvage")
	require.Equal(t, "k\td/f\n", result.Stdout)
	require.Contains(t, result.Stderr, "seqfs.attributes")
}
