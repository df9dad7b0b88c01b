package objectid

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"
)

const (
	rawLen = len(ID{})
	hexLen = 2 * rawLen
)

// An ID is an ObjectId. It can be compared with ==, used as a map key, and
// converted to and from the MongoDB driver's bson.ObjectID.
//
// The zero ID is valid and sorts first. By convention it means "no id".
type ID [12]byte

// set writes an id's two halves: its seconds, and its sequence number, which is the eight bytes after them.
//
// It stores eight bytes and then four, because that is how the compiler copies an
// ID, and a load that spans two recent stores stalls the processor.
func (id *ID) set(seconds uint32, sequence uint64) {
	binary.BigEndian.PutUint64(id[:8], uint64(seconds)<<32|sequence>>32)
	binary.BigEndian.PutUint32(id[8:], uint32(sequence))
}

// Min returns the smallest id of t's second. It is a bound for queries, and not
// unique: see [NewAt]. The error wraps [ErrRange] if no id can be dated t.
func Min(t time.Time) (ID, error) { return bound(t, 0) }

// Max returns the largest id of t's second, and is otherwise like [Min].
func Max(t time.Time) (ID, error) { return bound(t, math.MaxUint64) }

func bound(t time.Time, sequence uint64) (id ID, err error) {
	seconds, err := secondsOf(t)
	if err != nil {
		return ID{}, err
	}
	id.set(seconds, sequence)
	return id, nil
}

func secondsOf(t time.Time) (uint32, error) {
	seconds := t.Unix()
	if seconds < 0 || seconds > math.MaxUint32 {
		return 0, rangeError(t)
	}
	return uint32(seconds), nil
}

// Time returns the second in which id was made, in UTC.
func (id ID) Time() time.Time { return time.Unix(int64(binary.BigEndian.Uint32(id[:4])), 0).UTC() }

// Compare returns -1, 0 or +1 as id sorts before, with or after other. The order
// is MongoDB's, and also that of the ids' bytes and of their strings.
func (id ID) Compare(other ID) int {
	be := binary.BigEndian
	if a, b := be.Uint64(id[:8]), be.Uint64(other[:8]); a != b {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(be.Uint32(id[8:]), be.Uint32(other[8:]))
}

// IsZero reports whether id is the zero ID.
func (id ID) IsZero() bool { return id == ID{} }

// counterValues is how many values the three-byte counter has.
const counterValues = 1 << 24

// Parts is the eight bytes after an id's time, read in both layouts. An id does
// not say which layout it has, and need not have either: use Parts to
// investigate ids, and never let a program's behaviour depend on it.
type Parts struct {
	Random  [5]byte // current layout: the value that the process drew
	Machine [3]byte // legacy layout: a hash of the host's name
	Process uint16  // legacy layout: the process id, read big-endian; some programs wrote it little-endian
	Counter uint32  // both layouts
}

// Decode splits id into its parts. It is not a method of [ID] because the
// ObjectId specification wants everything but the time to be opaque.
func Decode(id ID) Parts {
	return Parts{
		Random:  [5]byte(id[4:9]),
		Machine: [3]byte(id[4:7]),
		Process: binary.BigEndian.Uint16(id[7:9]),
		Counter: binary.BigEndian.Uint32(id[8:]) % counterValues,
	}
}
