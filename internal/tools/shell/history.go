package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/peterh/liner"

	"github.com/dozen/dozen/internal/tools/lib/target"
)

// DefaultHistoryFile returns $DOZEN_HISTORY if that is set, even to nothing, and
// otherwise a file in the user's configuration directory.
func DefaultHistoryFile() string {
	if path, ok := os.LookupEnv("DOZEN_HISTORY"); ok {
		return path
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "dozen", "history")
}

var mentionsPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(auth|createUser|updateUser|addUser|changeUserPassword)\b["'\]\s]*[(:]|` +
		`\b(pwd|passwd|password)\b["'\s]*[:=][^=]`)
})

// historyEntries returns what to remember of a statement: nothing if it may hold
// a password, and one line if joining its lines leaves it the same program.
func historyEntries(lines []string) []string {
	trimmed := make([]string, len(lines))
	for i, line := range lines {
		trimmed[i] = strings.TrimSpace(target.MaskPasswords(line))
	}
	trimmed = slices.DeleteFunc(trimmed, func(line string) bool { return line == "" })
	joined := strings.Join(trimmed, " ")
	if mentionsPassword().MatchString(joined) {
		return nil
	}
	if len(trimmed) > 1 && !strings.Contains(joined, "//") && !strings.Contains(joined, "`") {
		if _, err := compile("", joined); err == nil {
			return []string{joined}
		}
	}
	return trimmed
}

// A history is a file of entries, one to a line, that only its owner can read.
// With an empty path it keeps nothing.
type history struct{ path string }

// load returns the latest entries, and cuts the file down to them when it has grown to twice that.
func (h history) load() ([]string, error) {
	if h.path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, os.MkdirAll(filepath.Dir(h.path), 0o700)
	}
	if err != nil || len(text) == 0 {
		return nil, err
	}
	all := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })
	latest := all[max(0, len(all)-liner.HistoryLimit):]
	if len(all) > 2*liner.HistoryLimit {
		err = os.WriteFile(h.path, []byte(strings.Join(latest, "\n")+"\n"), 0o600)
	}
	return latest, err
}

// add appends at once, so that shells running side by side keep each other's entries.
func (h history) add(entry string) (err error) {
	if h.path == "" {
		return nil
	}
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() && info.Mode().Perm() != 0o600 {
		if err := f.Chmod(0o600); err != nil {
			return err
		}
	}
	_, err = f.WriteString(entry + "\n")
	return err
}
