package objectid

import "fmt"

// Parse reads an id from 24 hex digits of either case. It accepts nothing else:
// no spaces, no quotes and no raw bytes. The error wraps [ErrSyntax].
func Parse(s string) (id ID, err error) {
	err = id.parse(readOnlyBytes(s))
	return id, err
}

// MustParse is like [Parse] but panics on bad input. It is for ids written in source code.
func MustParse(s string) ID {
	id, err := Parse(s)
	if err != nil {
		panic(err)
	}
	return id
}

// String returns id as 24 lower-case hex digits.
func (id ID) String() string {
	var digits [hexLen]byte
	encodeHex(&digits, &id)
	return string(digits[:])
}

// AppendText appends [ID.String] to b. The error is always nil.
func (id ID) AppendText(b []byte) ([]byte, error) {
	// This makes room without a call to memmove, and leaves the method small enough to inline.
	b = append(append(b, "0000000000000000"...), "00000000"...)
	encodeHex((*[hexLen]byte)(b[len(b)-hexLen:]), &id)
	return b, nil
}

// MarshalText returns [ID.String] as bytes. The error is always nil.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(make([]byte, 0, hexLen)) }

// UnmarshalText reads what [Parse] does, and empty text as the zero ID.
// Like every decoding method here, it leaves id unchanged if it fails.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*id = ID{}
		return nil
	}
	return id.parse(text)
}

func (id *ID) parse(s []byte) error {
	if !decodeHex(id, s) {
		return parseError(s)
	}
	return nil
}

// AppendBinary appends id's twelve bytes to b. The error is always nil.
func (id ID) AppendBinary(b []byte) ([]byte, error) { return append(b, id[:]...), nil }

// MarshalBinary returns id's twelve bytes. The error is always nil.
func (id ID) MarshalBinary() ([]byte, error) { return id[:], nil }

// UnmarshalBinary reads exactly twelve bytes.
func (id *ID) UnmarshalBinary(data []byte) error {
	if len(data) != rawLen {
		return refuse("unmarshal binary", data, fmt.Sprintf("want 12 bytes, got %d", len(data)))
	}
	*id = ID(data)
	return nil
}
