package rawbson

// CutValue validates the value of type t at the start of b, and returns it with the bytes after it.
// It is for formats that hold values outside any document. The error is an [*InvalidError].
func CutValue(t Type, b []byte) (v Value, rest []byte, err error) {
	if t == TypeMissing || typeNames[t] == "" {
		return Value{}, nil, &InvalidError{Cause: "unknown type"}
	}
	n, invalid := validateValue(t, b, MaxDepth)
	switch {
	case invalid == nil:
		return Value{Type: t, Data: b[:n:n]}, b[n:], nil
	case invalid.TooDeep:
		invalid.Cause = "nested too deeply"
	}
	return Value{}, nil, invalid
}
