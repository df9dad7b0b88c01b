package collation

// levelSeparator ends each level of a key. It is less than every weight.
const levelSeparator = 1

// A runCode writes a run of common weights as one byte, in the room that the other weights of a level leave.
// It counts up from low if a lesser weight or the end follows, and down from high if a greater one does.
type runCode struct {
	low, middle, high byte
	longest           int // A longer run starts with middle, which stands for this many.
}

// codeAround returns the code that takes the bytes from low to high.
func codeAround(low, high byte) runCode {
	half := (high - low) / 2
	return runCode{low, low + half, high, int(half) + 1}
}

// A level gathers the weights of one level of a key.
type level struct {
	code  runCode
	bytes []byte
	run   int // common weights that are not written yet
}

func (l *level) reset(code runCode) { *l = level{code: code, bytes: l.bytes[:0]} }

// add appends a weight other than the common one.
func (l *level) add(weight uint16) {
	l.endRun(byte(weight>>8) > l.code.low)
	l.bytes = appendWeight(l.bytes, uint32(weight)<<16)
}

func (l *level) endRun(beforeGreater bool) {
	if l.run == 0 {
		return
	}
	for ; l.run > l.code.longest; l.run -= l.code.longest {
		l.bytes = append(l.bytes, l.code.middle)
	}
	if beforeGreater {
		l.bytes = append(l.bytes, l.code.high-byte(l.run-1))
	} else {
		l.bytes = append(l.bytes, l.code.low+byte(l.run-1))
	}
	l.run = 0
}

func (l *level) appendTo(key []byte) []byte {
	l.endRun(false)
	return append(append(key, levelSeparator), l.bytes...)
}

// appendWeight appends the bytes of a weight from the top, without the zeros at its end.
func appendWeight(dst []byte, weight uint32) []byte {
	for ; weight != 0; weight <<= 8 {
		dst = append(dst, byte(weight>>24))
	}
	return dst
}

// appendCodePoints appends the last level of strength 5, which orders text by its code points.
// It is Unicode's BOCSU: each is written as its distance from the middle of the block of the one before.
func appendCodePoints(dst []byte, text []rune) []byte {
	var previous rune
	for _, r := range text {
		from := previous&^0x7F + oneByteReach
		if 0x4E00 <= previous && previous < 0xA000 { // From here all Han characters are within two bytes.
			from = 0x9FFF - twoByteReach
		}
		if r == 0xFFFE {
			dst = append(dst, separatorPrimary>>24)
			previous = 0
		} else {
			dst = appendDistance(dst, r-from)
			previous = r
		}
	}
	return dst
}

// A distance has a lead byte and up to three digits, each from leastDigit to 255.
const (
	leastDigit = 3
	digitBase  = 256 - leastDigit
	zeroLead   = 0x81

	oneByteReach   = 80
	twoByteLeads   = 42
	twoByteReach   = twoByteLeads*digitBase + twoByteLeads - 1
	threeByteReach = 3*digitBase*digitBase + 3*digitBase - 1
)

func appendDistance(dst []byte, distance rune) []byte {
	var lead, digits rune
	magnitude := max(distance, -distance-1)
	switch {
	case -oneByteReach <= distance && distance <= oneByteReach:
		return append(dst, byte(zeroLead+distance))
	case magnitude <= twoByteReach:
		lead, digits = oneByteReach, 1
	case magnitude <= threeByteReach:
		lead, digits = oneByteReach+twoByteLeads, 2
	default:
		digits = 3
	}
	var encoded [4]byte
	rest := distance
	for i := digits; i > 0; i-- {
		digit := (rest%digitBase + digitBase) % digitBase
		encoded[i] = byte(leastDigit + digit)
		rest = (rest - digit) / digitBase
	}
	switch {
	case digits == 3 && distance > 0:
		encoded[0] = 0xFF
	case digits == 3:
		encoded[0] = leastDigit
	case distance > 0:
		encoded[0] = byte(zeroLead + 1 + lead + rest)
	default:
		encoded[0] = byte(zeroLead - lead + rest)
	}
	return append(dst, encoded[:digits+1]...)
}
