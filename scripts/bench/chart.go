package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart has no background, so its colours are mid-tones that show on both white and black.
const (
	grey   = "#768390"
	blue   = "#3b8eea"
	orange = "#d9822b"
)

// drawChart returns an SVG picture with a bar for each comparison of times, on a logarithmic scale.
func drawChart(comparisons []comparison) []byte {
	const (
		width, rowHeight = 900, 26
		top, bottom      = 56, 12
		left, right      = 490, 800 // of the bars
	)
	timings := slices.DeleteFunc(slices.Clone(comparisons), func(c comparison) bool { return c.figure != seconds })
	low, high := 1.0, 10.0
	for _, c := range timings {
		low, high = min(low, c.ratio()), max(high, c.ratio())
	}
	x := func(ratio float64) float64 { return left + (right-left)*math.Log(ratio/low)/math.Log(high/low) }
	end := top + rowHeight*len(timings)

	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="13" fill="%s">`+"\n", width, end+bottom, grey)
	text := func(x float64, y int, attributes, content string) {
		fmt.Fprintf(&b, `<text x="%.1f" y="%d" %s>%s</text>`+"\n",
			x, y, attributes, html.EscapeString(strings.ReplaceAll(content, "`", "")))
	}
	text(8, 22, `font-size="16" font-weight="bold"`, "How much faster seqfs is than each peer")
	for tick := 1.0; tick <= high; tick *= 10 {
		fmt.Fprintf(&b, `<path d="M%.1f %dV%d" stroke="%s" opacity="0.4"/>`+"\n", x(tick), top-4, end, grey)
		text(x(tick), top-10, `text-anchor="middle"`, rounded(tick)+"x")
	}
	for i, c := range timings {
		y := top + rowHeight*i
		from, to, colour := x(1), x(c.ratio()), blue
		if to < from {
			from, to, colour = to, from, orange
		}
		if i == 0 || c.work != timings[i-1].work {
			text(8, y+17, `font-weight="bold"`, c.work)
		}
		text(left-10, y+17, `text-anchor="end"`, c.peer)
		fmt.Fprintf(&b, `<rect x="%.1f" y="%d" width="%.1f" height="17" rx="2" fill="%s"/>`+"\n",
			from, y+4, to-from, colour)
		text(to+6, y+17, `font-weight="bold"`, c.inWords())
	}
	b.WriteString("</svg>\n")
	return b.Bytes()
}
