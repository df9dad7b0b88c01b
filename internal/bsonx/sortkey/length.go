package sortkey

import "encoding/binary"

// Len returns the length of the key with which compound starts, or -1 if it does not start with one.
func Len(compound []byte, descending bool) int {
	r := keyReader{bytes: compound}
	if descending {
		r.mask = 0xFF
	}
	if r.value(Class(r.next())); r.at > len(compound) {
		return -1
	}
	return r.at
}

// A keyReader steps over what [Append] wrote. Past the end it reads zeros, which end every loop.
type keyReader struct {
	bytes []byte
	at    int
	mask  byte // undoes an inversion
}

func (r *keyReader) next() byte {
	if r.at++; r.at > len(r.bytes) {
		return 0
	}
	return r.bytes[r.at-1] ^ r.mask
}

func (r *keyReader) value(class Class) {
	switch class {
	case ClassNumber:
		r.number()
	case ClassString, ClassCode:
		r.text()
	case ClassDocument, ClassArray:
		for element := r.next(); element != 0; element = r.next() {
			if class == ClassDocument {
				r.pastZero()
			}
			r.value(Class(element))
		}
	case ClassBinary:
		r.sized()
		r.at++
	case ClassDBPointer:
		r.sized()
	case ClassObjectID:
		r.at += 12
	case ClassBool:
		r.at++
	case ClassDate, ClassTimestamp:
		r.at += 8
	case ClassRegex:
		r.pastZero()
		r.pastZero()
	case ClassCodeWithScope:
		r.text()
		r.value(ClassDocument)
	}
}

func (r *keyReader) number() {
	sign := r.next()
	if sign != signPositive && sign != signNegative {
		return
	}
	r.at += 8
	if inexact := r.next(); inexact != 0 && inexact != 0xFF {
		r.at += 2 + decimalDigits
	}
}

func (r *keyReader) text() {
	for r.pastZero(); r.next() == 0xFF; {
		r.pastZero()
	}
}

func (r *keyReader) pastZero() {
	for b := r.next(); b != 0; {
		b = r.next()
	}
}

func (r *keyReader) sized() {
	size := binary.BigEndian.Uint32([]byte{r.next(), r.next(), r.next(), r.next()})
	r.at += int(min(int64(size), int64(len(r.bytes))))
}
