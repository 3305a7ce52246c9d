package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// A report prints the table a row at a time, so that a run which is cut short keeps its results.
type report struct {
	comparisons []comparison
	begun       bool
	failures    int
}

// A comparison is a line of the table.
type comparison struct {
	work, peer   string
	figure       figure
	ours, theirs float64
}

func (c comparison) ratio() float64 { return c.theirs / c.ours }

func (r *report) prepare(b *bench, row row, sides []side) {
	for _, s := range sides {
		_, err := b.stage(s, false)
		if err := errors.Join(err, unmount()); err != nil {
			r.fail(row, s, err)
		}
	}
}

// measure has the sides take turns. One that fails drops out, and if that is seqfs, so does the row.
func (r *report) measure(b *bench, row row, sides []side) {
	rounds := 1
	if row.figure == seconds {
		rounds = int(*runs)
	}
	values := make([][]float64, len(sides))
	for round := range rounds {
		for i, s := range sides {
			if len(values[i]) < round {
				continue
			}
			value, err := b.take(s, row.figure)
			if err == nil {
				values[i] = append(values[i], value)
				continue
			}
			r.fail(row, s, err)
			if i == 0 {
				r.line(row.work, "failed", "", "")
				return
			}
		}
	}
	ours, compared := median(values[0]), len(r.comparisons)
	for i, s := range sides[1:] {
		if theirs := values[i+1]; len(theirs) == rounds {
			c := comparison{row.work, s.name, row.figure, ours, median(theirs)}
			r.comparisons = append(r.comparisons, c)
			r.line(c.work, c.figure.format(ours), c.peer+": "+c.figure.format(c.theirs), c.inWords())
		}
	}
	if len(r.comparisons) == compared {
		r.line(row.work, row.figure.format(ours), "", "")
	}
}

func (r *report) line(work, ours, peer, ratio string) {
	if !r.begun {
		fmt.Print("| work | seqfs | peer | ratio |\n| --- | --: | --- | --- |\n")
		r.begun = true
	}
	fmt.Printf("| %s | %s | %s | %s |\n", work, ours, peer, ratio)
}

func (r *report) fail(row row, s side, err error) {
	verdict := "left out"
	if !errors.Is(err, errUnavailable) {
		verdict = "FAILED"
		r.failures++
	}
	fmt.Fprintf(os.Stderr, "%s: %s, by %s: %v\n", verdict, row.work, s.name, err)
}

func (r *report) finish(b *bench) error {
	var err error
	if r.begun {
		var hardware output
		hardware, err = b.shell(`echo -n "$(nproc) cores of $(lscpu | sed -n 's/^Model name: *//p')," \
			"$(free -g | awk '/^Mem/ {print $2}') GiB of memory, $(uname -sr)"`)
		fmt.Printf("\nTimes are medians of %d runs on %s.\n", *runs, hardware.stdout)
	}
	if *chart != "" {
		err = errors.Join(err, os.WriteFile(b.fromHome(*chart), drawChart(r.comparisons), 0o644))
	}
	if r.failures > 0 {
		err = errors.Join(err, fmt.Errorf("%d measurements failed", r.failures))
	}
	return err
}

func median(figures []float64) float64 {
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}

func (f figure) format(value float64) string {
	switch {
	case slices.Contains([]figure{fetched, memory, read, temporary, size}, f):
		return humanize.IBytesN(uint64(value), 3)
	case f != seconds:
		return rounded(value)
	case value < 1:
		return rounded(value*1000) + " ms"
	}
	return rounded(value) + " s"
}

// inWords says how seqfs does beside the peer.
func (c comparison) inWords() string {
	better, worse := "less", "more"
	if c.figure == seconds {
		better, worse = "faster", "slower"
	}
	switch {
	case c.ours == c.theirs:
		return "level"
	case c.ours == 0 || c.theirs == 0:
		return ""
	case c.ours < c.theirs:
		return rounded(c.ratio()) + "x " + better
	}
	return rounded(1/c.ratio()) + "x " + worse
}

// rounded keeps three digits, or all that come before the point.
func rounded(x float64) string {
	if x >= 100 {
		return humanize.Comma(int64(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}
