package objectid

import (
	"bytes"
	"encoding/json"
)

// MarshalJSON returns [ID.String] as a JSON string. The error is always nil.
func (id ID) MarshalJSON() ([]byte, error) {
	b := [hexLen + 2]byte{0: '"', hexLen + 1: '"'}
	encodeHex((*[hexLen]byte)(b[1:]), &id)
	return b[:], nil
}

// UnmarshalJSON reads a string of 24 hex digits, or Extended JSON's {"$oid":"…"}.
// It reads "" as the zero ID. As is usual in encoding/json, null changes nothing.
func (id *ID) UnmarshalJSON(data []byte) error {
	if decodeHex(id, plainJSONDigits(data)) {
		return nil
	}
	return id.unmarshalAnyJSON(data)
}

// plainJSONDigits returns the place of the digits in JSON that has one of the two
// shapes of an id and needs no unescaping. It returns nil for other JSON.
func plainJSONDigits(data []byte) []byte {
	const key = `"$oid"`
	if n := len(data); n > 1 && data[0] == '{' && data[n-1] == '}' {
		data = trimSpace(data[1 : n-1])
		if len(data) < len(key) || string(data[:len(key)]) != key {
			return nil
		}
		data = trimSpace(data[len(key):])
		if len(data) == 0 || data[0] != ':' {
			return nil
		}
		data = trimSpace(data[1:])
	}
	if len(data) != hexLen+2 || data[0] != '"' || data[hexLen+1] != '"' {
		return nil
	}
	return data[1 : hexLen+1]
}

// trimSpace removes JSON's white space, which is less than bytes.TrimSpace removes.
func trimSpace(b []byte) []byte {
	for len(b) > 0 && isSpace(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// unmarshalAnyJSON is UnmarshalJSON without the short cut.
func (id *ID) unmarshalAnyJSON(data []byte) error {
	switch string(trimSpace(data)) {
	case `null`:
		return nil
	case `""`:
		*id = ID{}
		return nil
	}
	// The decoder gets a copy so that data does not escape on the short cut.
	digits, ok := jsonString(bytes.Clone(data))
	if !ok {
		return refuse("unmarshal JSON", data, `want a string of 24 hex digits or {"$oid":"…"}`)
	}
	return id.parse([]byte(digits))
}

// jsonString returns the string that data is, or that it holds as its only field, $oid.
func jsonString(data []byte) (string, bool) {
	if !json.Valid(data) {
		return "", false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	next := func() json.Token {
		token, _ := decoder.Token() // a failure gives nil, which matches nothing below
		return token
	}
	value := next()
	if value == json.Delim('{') && next() == "$oid" {
		value = next()
		if next() != json.Delim('}') {
			return "", false
		}
	}
	s, ok := value.(string)
	return s, ok
}
