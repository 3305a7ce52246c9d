package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A measure takes one figure. Less is better.
type measure func() (float64, error)

// A row is one piece of work, done by seqfs and by each of its peers.
type row struct {
	work  string
	unit  unit
	ours  measure
	peers []peer
}

type peer struct {
	name    string
	goal    float64 // the least that its figure divided by ours should be
	measure measure
}

const noGoal = 0

// within is the goal of being at most factor times worse than the peer.
func within(factor float64) float64 { return 1 / factor }

// limit is a peer whose figure is given.
func limit(name string, figure float64) peer {
	return peer{name, 1, func() (float64, error) { return figure, nil }}
}

// timing is a row in seconds.
func timing(work string, ours job, peers ...peer) row {
	return row{work, inSeconds, ours.seconds, peers}
}

// Only times vary enough to be measured more than once.
type unit int

const (
	inSeconds unit = iota
	inBytes
	inNumbers
)

func (u unit) format(figure float64) string {
	switch {
	case u == inBytes:
		return humanize.IBytesN(uint64(figure), 3)
	case u == inNumbers:
		return rounded(figure)
	case figure < 1:
		return rounded(figure*1000) + " ms"
	}
	return rounded(figure) + " s"
}

// compare puts a peer's figure divided by ours into words.
func (u unit) compare(ratio float64) string {
	better, worse := "less", "more"
	if u == inSeconds {
		better, worse = "faster", "slower"
	}
	switch {
	case ratio > 1:
		return rounded(ratio) + "x " + better
	case ratio < 1:
		return rounded(1/ratio) + "x " + worse
	}
	return "level"
}

// rounded keeps three digits, or all that come before the point.
func rounded(x float64) string {
	if x >= 100 {
		return humanize.Comma(int64(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// A comparison is a line of the table.
type comparison struct {
	work, peer         string
	unit               unit
	ours, theirs, goal float64
}

func (c comparison) ratio() float64 { return c.theirs / c.ours }

func (c comparison) verdict() string {
	if c.goal == noGoal {
		return ""
	}
	goal := c.unit.compare(c.goal)
	if c.goal < 1 {
		goal = "at most " + goal
	} else if c.goal == 1 {
		goal = "level or better"
	}
	if c.ratio() < c.goal {
		return goal + ": **missed**"
	}
	return goal + ": met"
}

type report struct {
	comparisons []comparison
	leftOut     []string
	failures    []error
}

// add measures a row, with seqfs and its peers taking turns. One that fails drops out.
func (r *report) add(ctx context.Context, row row, runs int) {
	if row.unit != inSeconds {
		runs = 1
	}
	sides := append([]peer{{name: "seqfs", measure: row.ours}}, row.peers...)
	figures := make([][]float64, len(sides))
	for run := range runs {
		for i, side := range sides {
			if len(figures[i]) < run || ctx.Err() != nil {
				continue
			}
			figure, err := side.measure()
			if err == nil {
				figures[i] = append(figures[i], figure)
				continue
			}
			err = fmt.Errorf("%s, by %s: %w", row.work, side.name, err)
			if errors.Is(err, errUnavailable) {
				r.leftOut = append(r.leftOut, err.Error())
			} else {
				r.failures = append(r.failures, err)
			}
			if i == 0 {
				return
			}
		}
	}
	for i, peer := range row.peers {
		if ours, theirs := figures[0], figures[i+1]; len(theirs) == runs {
			r.comparisons = append(r.comparisons,
				comparison{row.work, peer.name, row.unit, median(ours), median(theirs), peer.goal})
		}
	}
}

func median(figures []float64) float64 {
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}

func (r *report) table() string {
	var b strings.Builder
	b.WriteString("| work | seqfs | peer | the peer's figure | seqfs is | goal |\n| --- | --: | --- | --: | --- | --- |\n")
	for _, c := range r.comparisons {
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s |\n",
			c.work, c.unit.format(c.ours), c.peer, c.unit.format(c.theirs), c.unit.compare(c.ratio()), c.verdict())
	}
	fmt.Fprintf(&b, "\nTimes are medians of %d runs on %s.\n", *runs, hardware())
	for _, reason := range r.leftOut {
		fmt.Fprintf(&b, "\nLeft out: %s\n", reason)
	}
	return b.String()
}

func hardware() string {
	output, err := shell(`echo -n "$(nproc) cores of $(lscpu | sed -n 's/^Model name: *//p')," \
		"$(free -g | awk '/^Mem/ {print $2}') GiB of memory, $(uname -sr)"`)
	if err != nil {
		return "unknown hardware"
	}
	return output.stdout
}
