package main

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressDelay keeps quick work from flashing a bar.
const progressDelay = 300 * time.Millisecond

// shownBar is the bar on the terminal, if there is one.
var shownBar atomic.Pointer[progressbar.ProgressBar]

// A progress shows how far long work has come, if standard error is a terminal. It is safe for concurrent use.
type progress struct {
	label string
	total int64
	done  atomic.Int64
	stop  chan struct{}
	ended chan struct{}
}

// startProgress starts on work of total bytes. The total is unknown if it is not positive.
func startProgress(label string, total int64) *progress {
	p := &progress{label: label, total: total, stop: make(chan struct{}), ended: make(chan struct{})}
	go p.draw()
	return p
}

// Add counts bytes as done.
func (p *progress) Add(bytes int64) { p.done.Add(bytes) }

// Done removes the bar. Calling it again does nothing.
func (p *progress) Done() {
	select {
	case p.stop <- struct{}{}:
		<-p.ended
	case <-p.ended:
	}
}

func (p *progress) draw() {
	defer close(p.ended)
	if !isTerminal(os.Stderr) {
		return
	}
	bar := p.newBar()
	bar.StartWithoutRender() // the rate counts from now
	for tick := time.Tick(progressDelay); ; {
		select {
		case <-p.stop:
			clearProgress()
			shownBar.Store(nil)
			return
		case <-tick:
		}
		if done := p.done.Load(); done > 0 && (done < p.total || p.total <= 0) {
			shownBar.Store(bar)
			_ = bar.Set64(done) // a bar that cannot be drawn is no reason to stop the work
		}
	}
}

func (p *progress) newBar() *progressbar.ProgressBar {
	total := p.total
	if total <= 0 {
		total = -1
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(p.label),
		progressbar.OptionShowBytes(true),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
}

// clearProgress makes room for a message. The bar comes back at its next step.
func clearProgress() {
	if bar := shownBar.Load(); bar != nil {
		_ = bar.Clear()
	}
}
