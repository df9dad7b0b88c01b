package rawbson

import "fmt"

// An InvalidError says where and why bytes are not a BSON document.
type InvalidError struct {
	Offset  int // from the start of the outermost document
	Cause   string
	TooDeep bool // the only fault found is the nesting
}

func (e *InvalidError) Error() string {
	return fmt.Sprintf("invalid BSON at byte %d: %s", e.Offset, e.Cause)
}

// Validate checks that b is exactly one document of at most maxDepth levels,
// down to its last value. Like mongod, it accepts text that is not UTF-8 and
// any names in an array. The error is an [*InvalidError].
func Validate(b []byte, maxDepth int) error {
	if err := validateDoc(b, maxDepth); err != nil {
		if err.TooDeep {
			err.Cause = fmt.Sprintf("nested more than %d levels deep", maxDepth)
		}
		return err
	}
	return nil
}

func validateDoc(b []byte, depth int) *InvalidError {
	switch {
	case len(b) < 5:
		return &InvalidError{Cause: fmt.Sprintf("a document needs at least 5 bytes, got %d", len(b))}
	case length(b) != len(b):
		return &InvalidError{Cause: fmt.Sprintf("the document claims %d bytes but has %d", length(b), len(b))}
	case b[len(b)-1] != 0:
		return &InvalidError{Offset: len(b) - 1, Cause: "the document does not end in a zero byte"}
	case depth < 1:
		return &InvalidError{TooDeep: true}
	}
	end := len(b) - 1
	for i := 4; i < end; {
		t := Type(b[i])
		if t == TypeMissing || typeNames[t] == "" {
			return &InvalidError{Offset: i, Cause: fmt.Sprintf("unknown type 0x%02x", byte(t))}
		}
		i++
		for b[i] != 0 {
			i++
		}
		if i == end {
			return &InvalidError{Offset: i, Cause: "a field name does not end"}
		}
		i++
		n, err := validateValue(t, b[i:end], depth)
		if err != nil {
			err.Offset += i
			return err
		}
		i += n
	}
	return nil
}

// validateValue returns the size of the value at the start of b.
func validateValue(t Type, b []byte, depth int) (int, *InvalidError) {
	if layouts[t].counted && (len(b) < 4 || length(b) < 0) {
		return 0, cutOff(t)
	}
	n := valueSize(t, b)
	if n < 0 || n > len(b) {
		return 0, cutOff(t)
	}
	b = b[:n]
	switch t {
	case TypeString, TypeCode, TypeSymbol:
		return n, validateText(b)
	case TypeDBPointer:
		return n, validateText(b[:n-12])
	case TypeDocument, TypeArray:
		return n, validateDoc(b, depth-1)
	case TypeBool:
		if b[0] > 1 {
			return 0, &InvalidError{Cause: fmt.Sprintf("a bool is %d, not 0 or 1", b[0])}
		}
	case TypeCodeWithScope:
		if n < 4 {
			return 0, cutOff(t)
		}
		code, err := validateValue(TypeCode, b[4:], depth)
		if err == nil {
			err = validateDoc(b[4+code:], depth-1)
		}
		if err != nil {
			err.Offset += 4 + code
			return 0, err
		}
	}
	return n, nil
}

func validateText(b []byte) *InvalidError {
	if len(b) < 5 || b[len(b)-1] != 0 {
		return &InvalidError{Cause: "a string does not end in a zero byte"}
	}
	return nil
}

func cutOff(t Type) *InvalidError {
	return &InvalidError{Cause: fmt.Sprintf("a value of type %s does not fit in its document", t)}
}
