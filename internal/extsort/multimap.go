package extsort

import "encoding/binary"

const (
	multimapBucketBits = 20 // 8 MiB of offsets
	trailerSize        = 8 + 8 + 4
)

// A Multimap keeps any number of values under 64-bit hashes, in bounded memory. Nothing is ever removed.
// It is for one goroutine at a time, and must be closed.
//
// The records of a bucket form a chain through a [Spool], from the newest back. Each is
//
//	value | hash (8 bytes) | end of the bucket's previous record, or 0 (8) | length of value (4)
type Multimap struct {
	records *Spool
	ends    []int64 // of each bucket's newest record
	buffer  []byte
}

// NewMultimap returns an empty Multimap that holds at most memoryLimit bytes of records in memory.
func NewMultimap(memoryLimit int) *Multimap {
	return &Multimap{records: NewSpool(memoryLimit), ends: make([]int64, 1<<multimapBucketBits)}
}

// Add copies a value into the map.
func (m *Multimap) Add(hash uint64, value []byte) error {
	bucket := hash >> (64 - multimapBucketBits)
	m.buffer = append(m.buffer[:0], value...)
	m.buffer = binary.BigEndian.AppendUint64(m.buffer, hash)
	m.buffer = binary.BigEndian.AppendUint64(m.buffer, uint64(m.ends[bucket]))
	m.buffer = binary.BigEndian.AppendUint32(m.buffer, uint32(len(value)))
	if err := m.records.Append(m.buffer); err != nil {
		return err
	}
	m.ends[bucket] = m.records.Size()
	return nil
}

// Each visits the values under a hash, the newest first. Each is valid until the map is used again.
func (m *Multimap) Each(hash uint64, visit func(value []byte) error) (err error) {
	for end := m.ends[hash>>(64-multimapBucketBits)]; end > 0; {
		valueEnd := end - trailerSize
		if m.buffer, err = m.records.Read(m.buffer, valueEnd, end); err != nil {
			return err
		}
		end = int64(binary.BigEndian.Uint64(m.buffer[8:]))
		if binary.BigEndian.Uint64(m.buffer) != hash {
			continue
		}
		length := int64(binary.BigEndian.Uint32(m.buffer[16:]))
		if m.buffer, err = m.records.Read(m.buffer, valueEnd-length, valueEnd); err != nil {
			return err
		}
		if err := visit(m.buffer); err != nil {
			return err
		}
	}
	return nil
}

// Reader returns a view for another goroutine to call Each on, while nothing is added. It needs no closing.
func (m *Multimap) Reader() *Multimap { return &Multimap{records: m.records, ends: m.ends} }

// Close releases the map's file.
func (m *Multimap) Close() error { return m.records.Close() }
