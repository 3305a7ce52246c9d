package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// errUnavailable marks a peer that this machine cannot run.
var errUnavailable = errors.New("unavailable")

// A job is shell commands, one of them timed. The inputs that they name under data/ and own/ are made on demand.
type job struct {
	before string // runs before the clock starts
	timed  string // its output goes to out/stdout
	check  check
}

// A check is two commands that must print the same: one looks at the job's result, the other at the original files.
type check struct{ got, want string }

// prints checks that the timed command printed the same lines as want does, in any order.
func prints(want string) check {
	return check{"sort out/stdout", "( " + want + " ) | sort"}
}

// forgetIndexes makes the next seqfs command start from nothing.
const forgetIndexes = `rm -rf "$XDG_CACHE_HOME"`

// Hadoop times itself, to leave out the start of the JVM.
var selfTimed = regexp.MustCompile(`seconds (\d+\.\d+)\n`)

func (j job) seconds() (float64, error) {
	epoch := time.Now()
	seconds, stderr, err := j.run(func() float64 { return time.Since(epoch).Seconds() })
	if match := selfTimed.FindStringSubmatch(stderr); err == nil && match != nil {
		return strconv.ParseFloat(match[1], 64)
	}
	return seconds, err
}

// run returns how far meter moved during the timed command, and that command's messages. It leaves nothing mounted.
func (j job) run(meter func() float64) (moved float64, stderr string, err error) {
	if err := prepareNamedIn(j.before, j.timed, j.check.got, j.check.want); err != nil {
		return 0, "", err
	}
	defer func() { err = errors.Join(err, unmount()) }()
	if _, err := shell("rm -rf out && mkdir out\n" + j.before); err != nil {
		return 0, "", err
	}
	start := meter()
	output, err := shell("exec >out/stdout\n" + j.timed)
	moved = meter() - start
	if err != nil {
		return 0, "", err
	}
	return moved, output.stderr, j.check.run()
}

func unmount() error {
	_, err := shell("if findmnt --mountpoint mnt; then umount mnt; fi")
	return err
}

// expected holds the checksum of what each check's want has printed.
var expected = map[string]string{}

func (c check) run() error {
	if expected[c.want] == "" {
		want, err := shell("( " + c.want + " ) | cksum")
		if err != nil {
			return err
		}
		expected[c.want] = want.stdout
	}
	got, err := shell("( " + c.got + " ) | cksum")
	if err == nil && got.stdout != expected[c.want] {
		return fmt.Errorf("wrong answer: `%s` and `%s` differ", c.got, c.want)
	}
	return err
}

type output struct{ stdout, stderr string }

// shell runs a bash script that stops at its first failure, with args as $1 and onwards.
func shell(script string, args ...string) (output, error) {
	const statusNotFound = 127
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("bash", append([]string{"-e", "-o", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	switch message := strings.TrimSpace(stderr.String()); {
	case cmd.ProcessState.ExitCode() == statusNotFound:
		err = fmt.Errorf("%w: %s", errUnavailable, message)
	case err != nil:
		err = fmt.Errorf("%q: %w: %s", script, err, message)
	}
	return output{stdout.String(), stderr.String()}, err
}

// printedBy measures the number that a script prints.
func printedBy(script string) measure {
	return func() (float64, error) {
		if err := prepareNamedIn(script); err != nil {
			return 0, err
		}
		output, err := shell(script)
		if err != nil {
			return 0, err
		}
		return strconv.ParseFloat(strings.TrimSpace(output.stdout), 64)
	}
}
