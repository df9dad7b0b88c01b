package shell

import (
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/dozen/dozen/internal/tools/shell/js"
)

// An output keeps stored text from acting on a terminal. To a file or a pipe
// it writes text as it is. Each Write must hold whole characters.
type output struct {
	w        io.Writer
	terminal bool
}

func newOutput(w io.Writer) *output {
	f, ok := w.(*os.File)
	return &output{w, ok && term.IsTerminal(int(f.Fd()))}
}

func (o *output) Write(p []byte) (int, error) {
	if !o.terminal {
		return o.w.Write(p)
	}
	if _, err := io.WriteString(o.w, escapeControls(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// escapeControls spells out all that could move the cursor, start an escape
// sequence or reorder a line, except for newlines and tabs.
func escapeControls(text string) string {
	var b strings.Builder
	for _, c := range text {
		if isControl(c) && c != '\n' && c != '\t' {
			b.WriteString(js.Escape(c))
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

func isControl(c rune) bool { return unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c) }
