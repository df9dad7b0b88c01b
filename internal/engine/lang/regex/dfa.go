package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	// dfaWarmUp is how many bytes a pattern searches before it is worth a dfa.
	dfaWarmUp = 4 << 10
	// maxDFAProgram bounds the instructions of a pattern that gets one.
	maxDFAProgram = 4096
	// dfaStateOverhead is about the bytes that a state takes beside its transitions and instructions.
	dfaStateOverhead = 96
)

// The transitions that lead to no state. A state is known by the offset of its row in dfa.next, which is positive.
const (
	unexplored = 0
	matches    = -1
	cannot     = -2 // nothing that follows can match
	tooLarge   = -3
)

// A dfa answers whether a text holds a match, with one lookup for each character. Go's regexp has
// none, and is ten to fifty times slower on alternatives and on patterns that ignore case.
// States are made when a text first reaches them.
type dfa struct {
	program  *syntax.Prog
	anchored bool                // every match starts where the text does
	classes  [utf8.RuneSelf]byte // ASCII characters that the program cannot tell apart share a class
	width    int32               // the number of classes

	states []dfaState         // by row
	known  map[string]int32   // by dfaState.key
	next   []int32            // by state plus class
	wide   map[[2]int32]int32 // by state and character, beyond ASCII
	room   int                // the bytes that it may still take
}

type dfaState struct {
	waiting []uint32 // the instructions that follow the last character, in order
	last    rune     // stands for that character in ^ and \b; -1 at the start
	atEnd   int32    // the transition at the end of the text
}

func (s *dfaState) key() string {
	key := binary.AppendVarint(nil, int64(s.last))
	for _, pc := range s.waiting {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	return string(key)
}

// newDFA returns nil for a pattern, in Go's syntax, that is too large.
func newDFA(pattern string, room int) *dfa {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > maxDFAProgram {
		return nil
	}
	d := &dfa{
		program: program, anchored: program.StartCond()&syntax.EmptyBeginText != 0,
		known: map[string]int32{}, wide: map[[2]int32]int32{}, room: room,
	}
	d.findClasses()
	d.states, d.next = make([]dfaState, 1), make([]int32, d.width) // No state has the offset zero.
	if d.stateOf(dfaState{last: -1}) == tooLarge {
		return nil
	}
	return d
}

func (d *dfa) findClasses() {
	classes := map[string]byte{}
	for r := range rune(utf8.RuneSelf) {
		takers := []byte{byte(kindOf(r))}
		for pc := range d.program.Inst {
			if takes(&d.program.Inst[pc], r) {
				takers = binary.AppendUvarint(takers, uint64(pc))
			}
		}
		class, seen := classes[string(takers)]
		if !seen {
			class = byte(len(classes))
			classes[string(takers)] = class
		}
		d.classes[r] = class
	}
	d.width = int32(len(classes))
}

// kindOf returns one character for all that are the same to ^, $ and \b.
func kindOf(r rune) rune {
	switch {
	case r == '\n':
		return r
	case syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

func takes(inst *syntax.Inst, r rune) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
		return inst.MatchRune(r)
	}
	return false
}

// match reports whether text holds a match. It does not know if that takes more states than it has room for.
func (d *dfa) match(text []byte) (matched, known bool) {
	state := d.width
	for i := 0; i < len(text) && state > 0; {
		if c := text[i]; c < utf8.RuneSelf {
			at := state + int32(d.classes[c])
			if d.next[at] == unexplored {
				next := d.step(state, rune(c))
				d.next[at] = next
			}
			state = d.next[at]
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		state = d.stepWide(state, r)
		i += size
	}
	if state > 0 {
		row := state / d.width
		if d.states[row].atEnd == unexplored {
			d.states[row].atEnd = d.step(state, -1)
		}
		state = d.states[row].atEnd
	}
	return state == matches, state != tooLarge
}

func (d *dfa) stepWide(state int32, r rune) int32 {
	const entrySize = 16
	next, explored := d.wide[[2]int32{state, r}]
	if !explored {
		next = d.step(state, r)
		d.room -= entrySize
		if d.room < 0 {
			return tooLarge
		}
		d.wide[[2]int32{state, r}] = next
	}
	return next
}

// step returns where a state leads on r, which is -1 at the end of the text.
func (d *dfa) step(state int32, r rune) int32 {
	from := d.states[state/d.width]
	context := syntax.EmptyOpContext(from.last, r)
	pending := append(slices.Clone(from.waiting), uint32(d.program.Start))
	visited := make([]bool, len(d.program.Inst))
	var waiting []uint32
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if visited[pc] {
			continue
		}
		visited[pc] = true
		switch inst := &d.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matches
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				pending = append(pending, inst.Out)
			}
		default:
			if takes(inst, r) {
				waiting = append(waiting, inst.Out)
			}
		}
	}
	if r < 0 || d.anchored && len(waiting) == 0 {
		return cannot
	}
	slices.Sort(waiting)
	return d.stateOf(dfaState{waiting: slices.Compact(waiting), last: kindOf(r)})
}

func (d *dfa) stateOf(s dfaState) int32 {
	key := s.key()
	if state, ok := d.known[key]; ok {
		return state
	}
	d.room -= dfaStateOverhead + 4*(int(d.width)+len(s.waiting)) + len(key)
	if d.room < 0 {
		return tooLarge
	}
	state := int32(len(d.next))
	d.states, d.next = append(d.states, s), append(d.next, make([]int32, d.width)...)
	d.known[key] = state
	return state
}
