package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

// runScript runs a script in dir, with seqfs on its PATH.
func runScript(t *testing.T, dir, script string) seqtest.Result {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022; "+script)
	cmd.Dir = dir
	cmd.Env = append(seqtest.Command(t).Env, "PATH="+filepath.Dir(seqtest.Binary(t))+":"+os.Getenv("PATH"))
	return seqtest.Finish(t, cmd)
}

// afterScript returns a new directory, which anyone can reach, in which a script has succeeded.
func afterScript(t *testing.T, script string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	result := runScript(t, dir, "chmod 755 .; "+script)
	require.Zero(t, result.Status, result.Stderr)
	return dir
}

func requireModes(t *testing.T, dir string, want map[string]os.FileMode) {
	t.Helper()
	for name, mode := range want {
		var stat syscall.Stat_t
		require.NoError(t, syscall.Lstat(filepath.Join(dir, name), &stat))
		require.Equal(t, mode.String(), os.FileMode(stat.Mode).Perm().String(), name)
	}
}

func TestNoCommandHarmsAnInput(t *testing.T) {
	dir := afterScript(t, `
		mkdir -p tree/src src linked out
		printf 'k,v\na,b\n' >t.csv; cp t.csv .table.crc; echo notes >tree/notes; echo text >tree/src/new
		seqfs import t.csv f.seq --key k:text --value v:text
		seqfs pack tree tree.seq
		cp f.seq src/part; cp f.seq linked/part; cp tree.seq out/t.seq; tar -cf t.tar tree
		ln -s ../linked src/day; ln -s f.seq link; ln -s . here; ln -s ../f.seq out/f.seq; ln -s src alias`)
	const snapshot = `find . -type f -exec cksum {} + | sort; find . | sort`
	before := runScript(t, dir, snapshot).Stdout
	const columns = " --key k:text --value v:text"
	for _, command := range []string{
		"extract f.seq .", "extract f.seq here", "extract link .", "extract out/f.seq .", "extract out/f.seq out",
		"extract src src part", "extract src alias/new", "extract src linked", "extract src linked/a/b",
		"pack tree tree/notes", "pack here/tree tree/src/new", "pack tree o.seq --manifest tree/notes",
		"pack - t.tar <t.tar", "pack - o.seq --manifest here/t.tar <t.tar", "pack tree o.seq --manifest here/o.seq",
		"import t.csv here/t.csv" + columns, "import - t.csv <t.csv" + columns, "import .table.crc table" + columns,
	} {
		result := runScript(t, dir, "seqfs "+command+" --force")
		require.Equal(t, statusFailure, result.Status, command)
		require.Regexp(t, "is an input|part of the source|different names", result.Stderr, command)
		require.Equal(t, before, runScript(t, dir, snapshot).Stdout, command)
	}
	for _, command := range []string{
		"f.seq --index link", "f.seq --index .f.seq.crc", "src --index alias/x", "src --index linked/x",
		"src --index-store src", "src --index-store linked/store",
	} {
		require.Equal(t, statusFailure, runScript(t, dir, "seqfs index "+command).Status, command)
		require.Equal(t, before, runScript(t, dir, snapshot).Stdout, command)
	}
	require.Zero(t, runScript(t, dir, "seqfs index src --index src/.index").Status)
	require.NotContains(t, runScript(t, dir, "seqfs extract f.seq .").Stderr, "--force")

	result := runScript(t, dir, "seqfs extract out/t.seq out; seqfs extract src src/_out; cat out/notes src/_out/part")
	require.Equal(t, "notes\na\tb\n", result.Stdout, result.Stderr)
}

func TestOutputsAreAsPrivateAsTheirInputs(t *testing.T) {
	dir := afterScript(t, `
		mkdir -p public/d secret/d group closed/d home/tree
		for f in public/d secret/d group closed/d home/tree; do printf 'k,v\na,b\n' >$f/f; done
		chmod 444 public/d/f; chmod 600 secret/d/f; chmod 640 group/f; chmod 700 closed/d home
		for d in public secret group closed home/tree; do seqfs pack $d ${d#*/}.seq --manifest ${d#*/}.md5; done
		tar -cf - secret | seqfs pack - secret-tar.seq --manifest secret-tar.md5
		tar -cf - public | seqfs pack - public-tar.seq
		table() { seqfs import "$@" --key k:text --value v:text; }
		table secret/d/f table.seq; table - stdin.seq <secret/d/f; cat secret/d/f | table - pipe.seq
		table closed/d/f closed-table.seq; table group/f map --mapfile`)
	requireModes(t, dir, map[string]os.FileMode{
		"public.seq": 0o644, "secret.seq": 0o600, "secret.md5": 0o600, "group.seq": 0o640, "group.md5": 0o640,
		"closed.seq": 0o600, "tree.seq": 0o600, "secret-tar.seq": 0o600, "secret-tar.md5": 0o600, "public-tar.seq": 0o644,
		"table.seq": 0o600, "stdin.seq": 0o600, "pipe.seq": 0o644, "closed-table.seq": 0o600,
		"map": 0o750, "map/data": 0o640, "map/index": 0o640,
	})
}

func TestExtractOpensUpNothing(t *testing.T) {
	for _, flags := range []string{"", "--no-attributes"} {
		dir := afterScript(t, `
			mkdir -p tree/d home; echo text >tree/d/f; seqfs pack tree a.seq `+flags+`
			seqfs extract a.seq public
			seqfs extract a.seq replaced; chmod 600 replaced/d/f; seqfs extract a.seq replaced --force
			cp a.seq home; chmod 700 home; seqfs extract home/a.seq from-home
			chmod 640 a.seq; seqfs extract a.seq group
			mkdir untarred; seqfs extract a.seq - | tar -xpf - -C untarred`)
		requireModes(t, dir, map[string]os.FileMode{
			"public/d": 0o755, "public/d/f": 0o644, "replaced/d/f": 0o600, "from-home/d": 0o700, "from-home/d/f": 0o600,
			"group": 0o750, "group/d": 0o750, "group/d/f": 0o640, "untarred/d": 0o750, "untarred/d/f": 0o640,
		})
	}
}
