package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An outcome is the figures of one run, or why there are none.
type outcome struct {
	figures map[figure]float64
	err     error
}

// take measures a side once. Only times vary enough to be measured again, so rows of counts share a job's run.
func (b *bench) take(s side, f figure) (float64, error) {
	s.name = ""
	o, ranBefore := b.counts[s]
	if f == seconds || !ranBefore {
		o.figures, o.err = b.run(s, f == seconds)
		b.counts[s] = o
	}
	if o.err != nil {
		return 0, o.err
	}
	for _, name := range []figure{number, f} {
		if value, told := o.figures[name]; told {
			return value, nil
		}
	}
	return 0, fmt.Errorf("%q told no %s", s.job.timed, f)
}

// stage makes a side's inputs and answer, and runs its first commands. The caller must unmount.
func (b *bench) stage(s side, warm bool) (answer string, err error) {
	j := s.job
	if _, err := b.shell(`ln -sfn "builds/$1" own && rm -rf out && mkdir out`, s.build); err != nil {
		return "", err
	}
	if err := b.provide(j.before, j.timed, j.check.got, j.check.want); err != nil {
		return "", err
	}
	if answer, err = b.answer(j.check.want); err != nil {
		return "", err
	}
	if *prepare && usesS3(j) { // the server forgets all at its end
		return answer, nil
	}
	if err := b.upload(j); err != nil {
		return "", err
	}
	if warm {
		if err := b.warm(j.before, j.timed); err != nil {
			return "", err
		}
	}
	_, err = b.shell(j.before)
	return answer, err
}

var toldFigure = regexp.MustCompile(`(?m)^([a-z]+) ([\d.]+)$`)

// run returns the figures of a run whose answer is right. It leaves nothing mounted.
func (b *bench) run(s side, warm bool) (figures map[figure]float64, err error) {
	defer func() { err = errors.Join(err, unmount()) }()
	answer, err := b.stage(s, warm)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(b.ctx, *timeout)
	defer cancel()
	endTraffic := b.meterS3()
	start := time.Now()
	output, err := shell(ctx, "exec >out/stdout\n"+s.job.timed)
	elapsed, traffic := time.Since(start), endTraffic()
	if err != nil {
		return nil, err
	}
	figures = map[figure]float64{
		seconds: elapsed.Seconds(), requests: float64(traffic.Requests), fetched: float64(traffic.Bytes),
	}
	for _, match := range toldFigure.FindAllStringSubmatch(output.stderr, -1) {
		if figures[figure(match[1])], err = strconv.ParseFloat(match[2], 64); err != nil {
			return nil, err
		}
	}
	got, err := b.checksum(s.job.check.got)
	if err == nil && got != answer {
		err = fmt.Errorf("wrong answer from %q: %q and %q differ", s.job.timed, s.job.check.got, s.job.check.want)
	}
	return figures, err
}

func unmount() error {
	_, err := shell(context.Background(), "if findmnt --mountpoint mnt; then umount mnt || umount -l mnt; fi")
	return err
}

// answer returns the checksum of what a check wants, which depends on the data alone.
func (b *bench) answer(want string) (string, error) {
	path := fmt.Sprintf("answers/%x", sha256.Sum256([]byte(want)))
	if known, err := os.ReadFile(path); err == nil {
		return string(known), nil
	}
	sum, err := b.checksum(want)
	if err != nil {
		return "", err
	}
	if strings.HasSuffix(sum, " 0\n") {
		return "", fmt.Errorf("%q prints nothing, and so would check nothing", want)
	}
	return sum, os.WriteFile(path, []byte(sum), 0o644)
}

func (b *bench) checksum(script string) (string, error) {
	if script == "" {
		return "", nil
	}
	output, err := b.shell("( " + script + " ) | cksum")
	return output.stdout, err
}
