package regex

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// The limits of one search by backtracking.
const (
	timeLimit  = time.Second
	stackLimit = 4 << 20 // words
)

// clock guards the one goroutine with which regexp2 times every search in the
// process. Searches hold the read lock.
var clock struct {
	sync.RWMutex
	started atomic.Bool
}

// StopClock ends the goroutine that times searches, which otherwise ends itself
// about two seconds after the last one. It does nothing while a search is
// running, and the next search starts the goroutine again.
func StopClock() {
	if clock.started.Load() && clock.TryLock() {
		defer clock.Unlock()
		regexp2.StopTimeoutClock()
		clock.started.Store(false)
	}
}

type backtracker struct{ re *regexp2.Regexp }

func newBacktracker(pattern string) (*backtracker, error) {
	re, err := regexp2.Compile(pattern, regexp2.RE2, regexp2.OptionMaxBacktrackingStackSize(stackLimit))
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		// The whole message would quote the translation, which the user never saw.
		return nil, invalid(fmt.Sprintf(string(e.Code), e.Args...))
	} else if err != nil {
		return nil, invalid(err.Error())
	}
	re.MatchTimeout = timeLimit
	return &backtracker{re}, nil
}

// limited runs a search and describes its failure, without quoting the text.
func limited(search func() error) error {
	clock.RLock()
	defer clock.RUnlock()
	clock.started.Store(true)
	switch err := search(); {
	case err == nil:
		return nil
	case errors.Is(err, regexp2.ErrBacktrackingStackLimit):
		return mongoerr.New(mongoerr.RegexLimitExceeded, "Error occurred while executing the regular expression: it needs too much memory")
	default:
		return mongoerr.New(mongoerr.RegexLimitExceeded, "Error occurred while executing the regular expression: it ran for more than %v", timeLimit)
	}
}

func (b *backtracker) match(text []byte) (matched bool, err error) {
	err = limited(func() (err error) {
		matched, err = b.re.MatchString(string(text))
		return err
	})
	return matched, err
}

func (b *backtracker) findAll(text []byte, visit func([]int) bool) error {
	runes, offsets := decode(text)
	return limited(func() error {
		return b.re.FindRunesMatches(runes, 0, func(m regexp2.MatchView) bool {
			positions := make([]int, 0, 2*m.GroupCount())
			for group := range m.GroupCount() {
				if start, length, ok := m.GroupRange(group); ok {
					positions = append(positions, int(offsets[start]), int(offsets[start+length]))
				} else {
					positions = append(positions, -1, -1)
				}
			}
			start, length, _ := m.GroupRange(0)
			return visit(positions) && start+max(length, 1) < len(runes)
		})
	})
}

// decode returns the runes of text, and the offset of each and of the end.
func decode(text []byte) (runes []rune, offsets []int32) {
	count := utf8.RuneCount(text)
	runes, offsets = make([]rune, 0, count), make([]int32, 0, count+1)
	for offset, r := range string(text) {
		runes, offsets = append(runes, r), append(offsets, int32(offset))
	}
	return runes, append(offsets, int32(len(text)))
}
