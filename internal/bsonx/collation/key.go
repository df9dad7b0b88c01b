package collation

import (
	"slices"
	"sync"
)

// A keyWriter makes the key of a string, which has no zero byte and is the one that ICU makes:
//
//	primaries 01 secondaries 01 cases 01 tertiaries 01 quaternaries 01 code points
//
// It has only the levels that the settings ask for.
type keyWriter struct {
	*settings
	table   *table
	unicode *unicodeData

	lastVariable uint32 // the greatest primary that moves to the fourth level; 0 for none
	upperFirst   bool
	tertiaryMask uint16

	primaries     []byte
	sharedLead    byte // that of the last primary if the next may leave it out, or else 0
	afterVariable bool // no primary has come since one that moved

	secondaries, cases, tertiaries, quaternaries level
	accents                                      []uint16 // the secondaries that backwards has yet to write

	text, scratch []rune
	digits, keys  []byte
}

var keyWriters = sync.Pool{New: func() any { return new(keyWriter) }}

// maxPooledText keeps the buffers for a huge string from staying in the pool.
const maxPooledText = 4096

func (c *Collation) newKeyWriter() *keyWriter {
	w := keyWriters.Get().(*keyWriter)
	w.settings, w.table, w.unicode = &c.settings, c.locale.table(), unicodeTables()
	w.upperFirst = c.caseFirst == "upper"
	w.lastVariable = 0
	if c.alternate == "shifted" {
		w.lastVariable = lastPunctPrimary
		if c.maxVariable == "space" {
			w.lastVariable = lastSpacePrimary
		}
	}
	w.tertiaryMask = tertiaryBits
	if c.caseFirst != "off" && !c.caseLevel {
		w.tertiaryMask |= caseBits
	}
	return w
}

func (w *keyWriter) release() {
	if cap(w.text) <= maxPooledText {
		keyWriters.Put(w)
	}
}

// appendText appends the key of a string. Bytes that are not UTF-8 count as U+FFFD.
func (c *Collation) appendText(dst, text []byte) []byte {
	w := c.newKeyWriter()
	defer w.release()
	return w.appendKey(dst, text)
}

func (w *keyWriter) appendKey(dst, text []byte) []byte {
	w.reset()
	w.text = w.text[:0]
	for _, r := range string(text) {
		w.text = append(w.text, r)
	}
	if w.normalization {
		w.scratch = w.unicode.appendOrdered(w.scratch[:0], w.text)
	} else {
		w.scratch = append(w.scratch[:0], w.text...)
	}
	w.scan(w.scratch)
	return w.appendLevels(dst)
}

func (w *keyWriter) reset() {
	w.primaries, w.sharedLead, w.afterVariable = w.primaries[:0], 0, false
	w.secondaries.reset(codeAround(0x05, 0x45))
	w.quaternaries.reset(codeAround(0x1C, 0xFC))
	if w.upperFirst {
		w.cases.reset(runCode{low: 3, middle: 3, high: 15, longest: 13}) // No weight is greater than lower case.
	} else {
		w.cases.reset(codeAround(1, 13))
	}
	switch {
	case w.tertiaryMask == tertiaryBits:
		w.tertiaries.reset(codeAround(0x05, 0xC5))
	case w.upperFirst:
		w.tertiaries.reset(codeAround(0x85, 0xC5))
	default:
		w.tertiaries.reset(codeAround(0x05, 0x45))
	}
}

func (w *keyWriter) appendLevels(key []byte) []byte {
	key = append(key, w.primaries...)
	if w.strength >= secondary {
		w.writeAccents()
		key = w.secondaries.appendTo(key)
	}
	if w.caseLevel {
		key = w.appendCases(key)
	}
	if w.strength >= tertiary {
		key = w.tertiaries.appendTo(key)
	}
	if w.strength >= quaternary {
		if w.lastVariable == 0 && len(w.quaternaries.bytes) == 0 {
			w.quaternaries.run = 0
		}
		key = w.quaternaries.appendTo(key)
	}
	if w.strength == identical {
		w.scratch = w.unicode.appendDecomposed(w.scratch[:0], w.text)
		key = appendCodePoints(append(key, levelSeparator), w.scratch)
	}
	return key
}

func (w *keyWriter) add(elements ...element) {
	for _, e := range elements {
		switch {
		case separatorPrimary < e.primary && e.primary <= w.lastVariable:
			w.addVariable(e.primary)
			continue
		case e.primary != 0:
			w.addPrimary(e.primary)
		case w.afterVariable:
			continue // The accents of what is ignored are ignored too.
		}
		if w.strength >= secondary {
			w.addSecondary(e)
		}
		if w.caseLevel {
			w.addCase(e)
		}
		if w.strength >= tertiary {
			w.addTertiary(e)
		}
		if w.strength >= quaternary {
			w.addQuaternary(e)
		}
	}
}

// addVariable adds a space or a punctuation mark that counts only at the fourth level.
func (w *keyWriter) addVariable(primary uint32) {
	w.afterVariable = true
	if w.strength >= quaternary {
		w.quaternaries.endRun(false)
		w.quaternaries.bytes = appendWeight(w.quaternaries.bytes, w.table.reordered(primary))
	}
}

func (w *keyWriter) addPrimary(primary uint32) {
	const beforeLesserLead, beforeGreaterLead = 3, 0xFF // These end a run with one lead byte.
	w.afterVariable = false
	shares := w.unicode.sharedLeads[primary>>24]
	primary = w.table.reordered(primary)
	lead := byte(primary >> 24)
	switch {
	case shares && lead == w.sharedLead:
		w.primaries = appendWeight(w.primaries, primary<<8)
		return
	case w.sharedLead == 0, primary == separatorPrimary:
	case lead < w.sharedLead:
		w.primaries = append(w.primaries, beforeLesserLead)
	default:
		w.primaries = append(w.primaries, beforeGreaterLead)
	}
	w.primaries = appendWeight(w.primaries, primary)
	w.sharedLead = 0
	if shares {
		w.sharedLead = lead
	}
}

func (w *keyWriter) addSecondary(e element) {
	switch {
	case !w.backwards:
		w.writeSecondary(e.secondary)
	case e.primary == separatorPrimary: // Each field is read backwards by itself.
		w.writeAccents()
		w.secondaries.add(separatorPrimary >> 16)
	default:
		w.accents = append(w.accents, e.secondary)
	}
}

func (w *keyWriter) writeAccents() {
	for _, weight := range slices.Backward(w.accents) {
		w.writeSecondary(weight)
	}
	w.accents = w.accents[:0]
}

func (w *keyWriter) writeSecondary(weight uint16) {
	switch weight {
	case 0:
	case commonWeight:
		w.secondaries.run++
	default:
		w.secondaries.add(weight)
	}
}

// addCase adds a weight of four bits for lower case (the common one), mixed case or upper case.
func (w *keyWriter) addCase(e element) {
	const lowerCase = 0
	switch letterCase := e.lower >> 14; {
	case e.primary == 0 && w.strength == primary, e.secondary == 0:
	case letterCase == lowerCase:
		w.cases.run++
	case w.upperFirst:
		w.cases.add((uint16(w.cases.code.low) - letterCase) << 8)
	default:
		w.cases.add((uint16(w.cases.code.high) + letterCase) << 8)
	}
}

func (w *keyWriter) appendCases(key []byte) []byte {
	key = append(key, levelSeparator)
	if w.upperFirst || len(w.cases.bytes) > 0 {
		w.cases.endRun(false)
	}
	for i, weight := range w.cases.bytes {
		if i%2 == 0 {
			key = append(key, weight<<4)
		} else {
			key[len(key)-1] |= weight
		}
	}
	return key
}

// addTertiary adds a weight, moved out of the way of the bytes that stand for runs.
func (w *keyWriter) addTertiary(e element) {
	weight := e.lower & w.tertiaryMask
	aboveRuns := uint16(w.tertiaries.code.high-w.tertiaries.code.low) << 8
	switch {
	case weight == commonWeight:
		w.tertiaries.run++
		return
	case !w.upperFirst || w.tertiaryMask == tertiaryBits:
		if weight > commonWeight {
			weight += aboveRuns
		}
	case e.secondary == 0: // It has no case, and stays after all that do.
		weight += aboveRuns
	default:
		weight ^= caseBits
		if weight < uint16(w.tertiaries.code.high)<<8 {
			weight -= aboveRuns
		}
	}
	w.tertiaries.add(weight)
}

func (w *keyWriter) addQuaternary(e element) {
	if weight := e.lower & quaternaryBits >> 6; weight != 0 {
		w.quaternaries.add((uint16(w.quaternaries.code.high) + weight) << 8)
	} else {
		w.quaternaries.run++
	}
}
