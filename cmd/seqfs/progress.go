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
	state func() (done, total int64)
	done  atomic.Int64
	stop  chan struct{}
	ended chan struct{}
}

// startProgress starts on work of total bytes. The total is unknown if it is not positive.
func startProgress(label string, total int64) *progress {
	p := new(progress)
	return p.start(label, func() (int64, int64) { return p.done.Load(), total })
}

// watchProgress is for work that keeps its own count, and learns its total as it goes.
func watchProgress(label string, state func() (done, total int64)) *progress {
	return new(progress).start(label, state)
}

func (p *progress) start(label string, state func() (done, total int64)) *progress {
	p.label, p.state, p.stop, p.ended = label, state, make(chan struct{}), make(chan struct{})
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
	var bar *progressbar.ProgressBar
	for tick := time.Tick(progressDelay); ; {
		select {
		case <-p.stop:
			clearProgress()
			shownBar.Store(nil)
			return
		case <-tick:
		}
		done, total := p.state()
		if done == 0 || done >= total && total > 0 {
			if bar != nil && shownBar.CompareAndSwap(bar, nil) {
				_ = bar.Clear()
			}
			continue
		}
		if bar == nil {
			bar = p.newBar(total)
		} else if total > 0 {
			bar.ChangeMax64(total)
		}
		shownBar.Store(bar)
		_ = bar.Set64(done) // a bar that cannot be drawn is no reason to stop the work
	}
}

func (p *progress) newBar(total int64) *progressbar.ProgressBar {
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
