package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"seqfs/scripts/internal/servers"
)

// errUnavailable marks a peer that this machine cannot run.
var errUnavailable = errors.New("unavailable")

// A bench is the work directory, which is current and laid out as every job expects:
//
//	data/     inputs that are kept, each with a mark in ready/ once it is whole
//	answers/  the checksum of what each check wants
//	builds/   for each seqfs: bin/, its own packings with their marks, and its indexes
//	own       a link to the build that is running
//	out/      what one run writes
//	mnt/      the mount point
type bench struct {
	ctx     context.Context
	home    string   // where the benchmark was started
	earlier []string // the builds that are peers
	s3      *servers.S3
	done    map[string]bool // the inputs that have been uploaded or warmed
	counts  map[side]outcome
}

// ourBuild is the one that is measured.
const ourBuild = "seqfs"

func newBench(ctx context.Context, dir string) (*bench, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return nil, fmt.Errorf("run this in the repository: %w", err)
	}
	home, homeErr := os.Getwd()
	self, selfErr := os.Executable()
	dir, err = filepath.Abs(dir)
	if err := errors.Join(homeErr, selfErr, err); err != nil {
		return nil, err
	}
	b := &bench{ctx: ctx, home: home, done: map[string]bool{}, counts: map[side]outcome{}}
	_, err = b.shell(`mkdir -p "$1" && cd "$1"
		[[ -d ready || -z $(ls -A) ]] || { echo "it holds other files; give --work a directory of its own" >&2; exit 1; }
		mkdir -p data ready/data answers builds bin mnt
		[[ -e shrink ]] || echo "$2" >shrink
		[[ $(<shrink) == "$2" ]] || { echo "its data is for --shrink $(<shrink)" >&2; exit 1; }`, dir, fmt.Sprint(*shrink))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if err := lock(dir); err != nil {
		return nil, fmt.Errorf("%s is in use by another benchmark: %w", dir, err)
	}
	err = errors.Join(
		os.Chdir(dir),
		os.Setenv("REPO", strings.TrimSpace(string(module))),
		os.Setenv("PATH", dir+"/own/bin:"+dir+"/bin:"+os.Getenv("PATH")),
		os.Setenv("LC_ALL", "C"),
		os.Setenv("TZ", "UTC"),
	)
	if err != nil {
		return nil, err
	}
	_, err = b.shell(`ln -sf "$REPO/scripts/hadoop/run" bin/hadoop && ln -sf "$1" "bin/$2"`, self, probeName)
	err = errors.Join(err, b.install(ourBuild, *subject))
	for _, source := range *against {
		name := filepath.Base(source)
		if name == ourBuild {
			name = strings.ReplaceAll(source, "/", "-")
		}
		b.earlier, err = append(b.earlier, name), errors.Join(err, b.install(name, source))
	}
	// Only now, since Go keeps its build cache there too.
	return b, errors.Join(err, os.Setenv("XDG_CACHE_HOME", dir+"/own/cache"))
}

// lock holds a directory until the process ends.
func lock(dir string) error {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB)
}

// install makes builds/NAME from a binary, from a commit, or if source is empty from the checkout. What the same
// binary made there before is kept.
func (b *bench) install(name, source string) error {
	_, err := b.shell(`rm -rf out && mkdir -p out/src
		build() { CGO_ENABLED=0 go -C "$1" build -trimpath -buildvcs=false -o "$PWD/out/seqfs" ./cmd/seqfs; }
		if [[ -z $2 ]]; then
			build "$REPO"
		elif [[ -f $3 ]]; then
			cp "$3" out/seqfs
		else
			git -C "$REPO" archive --end-of-options "$2" | tar -C out/src -x
			build out/src
		fi
		cmp -s out/seqfs "builds/$1/bin/seqfs" && exit
		rm -rf "builds/$1" && mkdir -p "builds/$1"/{bin,ready} && mv out/seqfs "builds/$1/bin"`,
		name, source, b.fromHome(source))
	return err
}

// fromHome resolves a path that the user gave.
func (b *bench) fromHome(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(b.home, path)
}

func (b *bench) close() {
	if b.s3 != nil {
		b.s3.Close()
	}
}

// A side is one of those who do a row's work.
type side struct {
	peer
	build string
}

// sides returns seqfs and then the wanted peers.
func (b *bench) sides(r row, wanted *regexp.Regexp) []side {
	sides := []side{{peer{ourBuild, r.ours}, ourBuild}}
	add := func(p peer, build string) {
		if wanted.MatchString(p.name) {
			sides = append(sides, side{p, build})
		}
	}
	for _, build := range b.earlier {
		if !r.isNew {
			add(peer{build, r.ours}, build)
		}
	}
	for _, p := range r.peers {
		add(p, ourBuild)
	}
	return sides
}

//go:embed lib.sh
var library string

type output struct{ stdout, stderr string }

func (b *bench) shell(script string, args ...string) (output, error) {
	return shell(b.ctx, script, args...)
}

// shell runs a bash script that stops at its first failure, with args as $1 and onwards.
func shell(ctx context.Context, script string, args ...string) (output, error) {
	const statusNotFound = 127
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-eo", "pipefail", "-c", library+script, "bash")
	cmd.Args = append(cmd.Args, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	switch message := strings.TrimSpace(stderr.String()); {
	case cmd.ProcessState.ExitCode() == statusNotFound:
		err = fmt.Errorf("%w: %s", errUnavailable, message)
	case err != nil:
		err = fmt.Errorf("%.300q: %w: %.1000s", script, errors.Join(ctx.Err(), err), message)
	}
	return output{stdout.String(), stderr.String()}, err
}
