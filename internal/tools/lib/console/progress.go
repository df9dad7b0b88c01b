package console

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// drawDelay is how long work may take before a bar is worth drawing.
const drawDelay = 500 * time.Millisecond

// UnknownTotal is the total of work whose size cannot be told in advance.
const UnknownTotal = -1

// A Progress draws bars on a terminal. A nil Progress draws nothing.
type Progress struct{ terminal io.Writer }

// NewProgress returns a display on a terminal.
func NewProgress(terminal io.Writer) *Progress { return &Progress{terminal} }

// A Bar follows one piece of work, from one goroutine. A nil Bar draws nothing.
type Bar struct {
	started time.Time
	done    int64
	bar     *progressbar.ProgressBar
	drawn   bool // the work has proved long
}

// Documents starts a bar that counts documents.
func (d *Progress) Documents(label string, total int64) *Bar { return d.Items(label, "docs", total) }

// Items starts a bar that counts things, which are called unit.
func (d *Progress) Items(label, unit string, total int64) *Bar {
	return d.start(label, total, progressbar.OptionShowIts(), progressbar.OptionSetItsString(unit))
}

// Bytes starts a bar that counts bytes.
func (d *Progress) Bytes(label string, total int64) *Bar {
	return d.start(label, total, progressbar.OptionShowBytes(true))
}

func (d *Progress) start(label string, total int64, options ...progressbar.Option) *Bar {
	if d == nil {
		return nil
	}
	if total <= 0 {
		total = UnknownTotal
	}
	options = append(options, progressbar.OptionSetWriter(d.terminal), progressbar.OptionSetDescription(label),
		progressbar.OptionSetWidth(20), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))
	bar := progressbar.NewOptions64(total, options...)
	bar.StartWithoutRender() // Its rate and its estimate count the time before it is drawn.
	return &Bar{started: time.Now(), bar: bar}
}

// Add counts n more units as done. It reads the clock, so call it per batch.
func (b *Bar) Add(n int64) {
	if b == nil {
		return
	}
	b.done += n
	b.drawn = b.drawn || time.Since(b.started) >= drawDelay
	if b.drawn {
		_ = b.bar.Set64(b.done) // Passing an estimated total is no failure of the work.
	}
}

// Tick counts one more unit as done. It is cheap enough to call for each document.
func (b *Bar) Tick() {
	const ticksPerDraw = 1024
	if b == nil {
		return
	}
	b.done++
	if b.done%ticksPerDraw == 0 {
		b.Add(0)
	}
}

// Clear erases the bar, at the end or to make room for a message. Add draws it again.
func (b *Bar) Clear() {
	if b != nil && b.drawn {
		_ = b.bar.Clear() // A terminal that has gone away is no failure of the work.
	}
}
