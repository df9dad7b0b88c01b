package regex

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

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
// process. Searches hold the read lock. It is global because that goroutine is.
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

// compileBacktracking compiles the pattern for the backtracking engine, unless that has been done.
func (re *Regexp) compileBacktracking() error {
	if re.backtracker != nil {
		return nil
	}
	limit := regexp2.OptionMaxBacktrackingStackSize(stackLimit)
	compiled, err := regexp2.Compile(re.translation.backtracking, regexp2.RE2, limit)
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		// The whole message would quote the translation, which the user never saw.
		return invalid(fmt.Sprintf(string(e.Code), e.Args...))
	} else if err != nil {
		return invalid(err.Error())
	}
	compiled.MatchTimeout = timeLimit
	re.backtracker = compiled
	return nil
}

// backtrack runs a search by backtracking and describes its failure, without quoting the text.
func (re *Regexp) backtrack(search func() error) error {
	const failed = "Error occurred while executing the regular expression: "
	if err := re.compileBacktracking(); err != nil {
		return err
	}
	clock.RLock()
	defer clock.RUnlock()
	clock.started.Store(true)
	switch err := search(); {
	case errors.Is(err, regexp2.ErrBacktrackingStackLimit):
		return mongoerr.New(mongoerr.RegexLimitExceeded, failed+"it needs too much memory")
	case err != nil:
		return mongoerr.New(mongoerr.RegexLimitExceeded, failed+"it ran for more than %v", timeLimit)
	}
	return nil
}

func (re *Regexp) matchByBacktracking(text []byte) (matched bool, err error) {
	err = re.backtrack(func() (err error) {
		matched, err = re.backtracker.MatchString(string(text))
		return err
	})
	return matched, err
}

// FindAll gives visit each match, as from [Regexp.Find], until it returns false.
// As in $regexFindAll, an empty match may follow another match directly, and no
// search but the first starts at the end of the text.
func (re *Regexp) FindAll(text []byte, visit func(positions []int) bool) error {
	runes := bytes.Runes(text)
	offsets := make([]int32, 0, len(runes)+1) // of each rune, and of the end
	for offset := range string(text) {
		offsets = append(offsets, int32(offset))
	}
	offsets = append(offsets, int32(len(text)))
	next := 0 // where the engine must start again, or -1
	found := func(m regexp2.MatchView) bool {
		positions := make([]int, 0, 2*m.GroupCount())
		for group := range m.GroupCount() {
			if start, length, ok := m.GroupRange(group); ok {
				positions = append(positions, int(offsets[start]), int(offsets[start+length]))
			} else {
				positions = append(positions, -1, -1)
			}
		}
		start, length, _ := m.GroupRange(0)
		more := visit(positions) && start+max(length, 1) < len(runes)
		if more && length == 0 { // The engine would step over a character too, but leave \G behind.
			next = start + 1
			return false
		}
		return more
	}
	return re.backtrack(func() (err error) {
		for next >= 0 && err == nil {
			start := next
			next = -1
			err = re.backtracker.FindRunesMatches(runes, start, found)
		}
		return err
	})
}
