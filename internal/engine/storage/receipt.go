package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A SessionID is the UUID of a logical session.
type SessionID [16]byte

// A Receipt records that statements of a session have taken effect. It is stored by the commit that
// stores their changes, so a client that asks again, even after a crash, is not served twice.
//
// Its key is the session and Statement (4 bytes). Its value is TxnNumber (8), the time in
// seconds (8), Count (4), Erased (1) and Result. A later TxnNumber overwrites it.
type Receipt struct {
	Session   SessionID
	TxnNumber int64
	Statement int32       // the index of the first, or WholeTransaction
	Count     int32       // of statements in a row
	Result    rawbson.Doc // what the reply needs beyond a count; nil if Count is more than 1
	Erased    bool        // Compact has removed Result

	stored time.Time
}

// WholeTransaction is the Statement in the receipt for the commit of a long transaction.
const WholeTransaction = -1

const receiptHeaderSize = 21

func (r *Receipt) key(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(receiptTable.key(dst, r.Session[:]...), uint32(r.Statement))
}

func (r *Receipt) value(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(r.TxnNumber))
	dst = binary.BigEndian.AppendUint64(dst, uint64(r.stored.Unix()))
	dst = binary.BigEndian.AppendUint32(dst, uint32(r.Count))
	if r.Erased {
		return append(dst, 1)
	}
	return append(append(dst, 0), r.Result...)
}

func parseReceipt(key, value []byte) (r Receipt, err error) {
	if len(key) != tableSize+len(r.Session)+4 || len(value) < receiptHeaderSize {
		return r, errDamagedEntry
	}
	r.Session = SessionID(key[tableSize:])
	r.Statement = int32(binary.BigEndian.Uint32(key[len(key)-4:]))
	r.TxnNumber = int64(binary.BigEndian.Uint64(value))
	r.stored = time.Unix(int64(binary.BigEndian.Uint64(value[8:])), 0)
	r.Count = int32(binary.BigEndian.Uint32(value[16:]))
	r.Erased = value[20] != 0
	if len(value) > receiptHeaderSize {
		r.Result = bytes.Clone(value[receiptHeaderSize:])
	}
	return r, nil
}

// AddReceipt adds the receipt for one statement to the changes that the statement has just made.
// A statement that has changed nothing gets none, as on mongod: it is simply run again.
func (tx *Tx) AddReceipt(r Receipt) {
	if len(tx.log) == tx.receipted {
		return
	}
	tx.receipted = len(tx.log)
	last := &tx.receipt
	if last.Count > 0 && last.Result == nil && r.Result == nil && last.Statement+last.Count == r.Statement {
		last.Count++
		return
	}
	tx.storeReceipt()
	r.Count, r.stored = 1, time.Now()
	tx.receipt = r
}

func (tx *Tx) storeReceipt() {
	if tx.receipt.Count > 0 {
		tx.key, tx.value = tx.receipt.key(tx.key[:0]), tx.receipt.value(tx.value[:0])
		tx.set(tx.key, tx.value)
		tx.receipt = Receipt{}
	}
}

// Receipts returns the receipts with the highest TxnNumber of a session, in order of Statement.
func (s *Store) Receipts(session SessionID) (latest []Receipt, err error) {
	s, err = s.readable()
	if err != nil {
		return nil, err
	}
	start := receiptTable.key(nil, session[:]...)
	err = s.eachReceipt(start, append(bytes.Clone(start), 0xFF, 0xFF, 0xFF, 0xFF, 0), func(r Receipt) error {
		switch {
		case len(latest) == 0 || r.TxnNumber > latest[0].TxnNumber:
			latest = append(latest[:0], r)
		case r.TxnNumber == latest[0].TxnNumber:
			latest = append(latest, r)
		}
		return nil
	})
	return latest, err
}

func (s *Store) eachReceipt(start, end []byte, f func(Receipt) error) (err error) {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.health.readError(it.Close())) }()
	for it.First(); it.Valid(); it.Next() {
		r, err := parseReceipt(it.Key(), it.Value())
		if err == nil {
			err = f(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ExpireReceipts deletes the receipts that were stored before a time.
func (s *Store) ExpireReceipts(before time.Time) error {
	start, end := receiptTable.bounds()
	return s.eachReceipt(start, end, func(r Receipt) error {
		if !r.stored.Before(before) {
			return nil
		}
		return s.replaceReceipt(r, nil)
	})
}

// eraseResults removes the ids and documents from all receipts.
func (s *Store) eraseResults() error {
	start, end := receiptTable.bounds()
	return s.eachReceipt(start, end, func(r Receipt) error {
		if r.Result == nil {
			return nil
		}
		erased := r
		erased.Erased = true
		return s.replaceReceipt(r, erased.value(nil))
	})
}

// replaceReceipt sets the value of old, or deletes it for nil, unless its session has overwritten it since.
func (s *Store) replaceReceipt(old Receipt, value []byte) error {
	if err := s.waitForRoom(); err != nil {
		return err
	}
	s.committing.Lock()
	defer s.committing.Unlock()
	key := old.key(nil)
	if stored, err := s.get(s.db, nil, key); err != nil || !bytes.Equal(stored, old.value(nil)) {
		return err
	}
	b := s.db.NewBatch()
	if value == nil {
		_ = b.Delete(key, nil)
	} else {
		_ = b.Set(key, value, nil)
	}
	return errors.Join(s.submit(b, false), b.Close())
}
