package extsort

import "encoding/binary"

// A Queue returns records in the order in which they were pushed, in bounded memory. Its file is
// released whenever it runs empty. It is for one goroutine at a time, and must be closed.
type Queue struct {
	records *Spool // each after its length, in 4 bytes
	next    int64
}

// NewQueue returns an empty Queue that holds at most memoryLimit bytes in memory.
func NewQueue(memoryLimit int) *Queue { return &Queue{records: NewSpool(memoryLimit)} }

// Push copies a record to the end of the queue.
func (q *Queue) Push(record []byte) error {
	if err := q.records.Append(binary.BigEndian.AppendUint32(nil, uint32(len(record)))); err != nil {
		return err
	}
	return q.records.Append(record)
}

// Pop removes the first record, which then belongs to the caller. It reports false if there is none.
func (q *Queue) Pop() (record []byte, ok bool, err error) {
	if q.next == q.records.Size() {
		return nil, false, nil
	}
	start := q.next + 4
	length, err := q.records.Read(nil, q.next, start)
	if err != nil {
		return nil, false, err
	}
	q.next = start + int64(binary.BigEndian.Uint32(length))
	record, err = q.records.Read(nil, start, q.next)
	if err == nil && q.next == q.records.Size() {
		err = q.records.Close()
		q.records, q.next = NewSpool(q.records.limit), 0
	}
	return record, err == nil, err
}

// Close releases the queue's file.
func (q *Queue) Close() error { return q.records.Close() }
