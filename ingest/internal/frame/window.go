package frame

import (
	"bytes"
	"io"
	"slices"
)

// readSize keeps what was just read in the processor's cache while it is cut.
const readSize = 256 << 10

// window is a buffered reader that can look as far ahead as it is asked to, and
// knows which line it is on. What it returns is valid until it next reads.
type window struct {
	r       io.Reader
	readErr error
	buffer  []byte
	start   int
	line    int64
	midLine bool
}

func (w *window) ahead() []byte { return w.buffer[w.start:] }

// fill reads some more, and reports whether there was any.
func (w *window) fill() bool {
	for w.readErr == nil {
		if len(w.buffer) == cap(w.buffer) {
			kept := copy(w.buffer, w.ahead())
			room := max(kept/2, min(2*cap(w.buffer), readSize), 8<<10)
			w.buffer, w.start = slices.Grow(w.buffer[:kept], room), 0
		}
		end := len(w.buffer)
		var n int
		n, w.readErr = w.r.Read(w.buffer[end:min(end+readSize, cap(w.buffer))])
		w.buffer = w.buffer[:end+n]
		if n > 0 {
			return true
		}
	}
	return false
}

// atLeast returns what lies ahead, which is under n bytes only at the end of the stream.
func (w *window) atLeast(n int) []byte {
	for len(w.ahead()) < n {
		if !w.fill() {
			break
		}
	}
	return w.ahead()
}

// peekLine returns the rest of the line with its ending, or its start if it exceeds limit.
func (w *window) peekLine(limit int) (line []byte, whole bool) {
	for searched := 0; ; {
		text := w.ahead()
		if i := bytes.IndexByte(text[searched:], '\n'); i >= 0 {
			return text[:searched+i+1], searched+i <= limit
		}
		searched = len(text)
		if searched > limit {
			return text, false
		}
		if !w.fill() {
			return w.ahead(), true
		}
	}
}

func (w *window) skip(n int) {
	w.line += int64(bytes.Count(w.ahead()[:n], []byte("\n")))
	w.start += n
	if n > 0 {
		w.midLine = w.buffer[w.start-1] != '\n'
	}
}

func (w *window) atLineStart() bool { return !w.midLine }

// pass skips a whole line that peekLine returned.
func (w *window) pass(line []byte) {
	w.start += len(line)
	w.line++
	w.midLine = false
}

func (w *window) skipLine() {
	if w.skipTo([]byte("\n")) {
		w.skip(1)
	}
}

// skipTo moves to the next occurrence of marker, or to the end of the stream.
func (w *window) skipTo(marker []byte) bool {
	for {
		if i := bytes.Index(w.ahead(), marker); i >= 0 {
			w.skip(i)
			return true
		}
		w.skip(max(len(w.ahead())-len(marker), 0))
		if !w.fill() {
			w.skip(len(w.ahead()))
			return false
		}
	}
}
