package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// flushedPosition returns the number of the last record that is in the tables of db.
func flushedPosition(db *pebble.DB) (record uint64, err error) {
	start, end := positionTable.bounds()
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end, OnlyReadGuaranteedDurable: true})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, it.Close()) }()
	switch {
	case !it.First():
		return 0, nil
	case len(it.Value()) != 8:
		return 0, errDamagedEntry
	}
	return binary.BigEndian.Uint64(it.Value()), nil
}

// listLogs returns the number of the first record of each log, in order.
func (d *disk) listLogs() ([]uint64, error) {
	names, err := d.FS.List(d.dir)
	var logs []uint64
	for _, name := range names {
		if first, ok := parseLogName(name); ok {
			logs = append(logs, first)
		}
	}
	slices.Sort(logs)
	return logs, err
}

// replay applies to db the records that its tables lack, up to the first that a crash
// has lost. It returns the number of the last record that db then has.
func (d *disk) replay(db *pebble.DB, logs []uint64) (last uint64, err error) {
	last, err = flushedPosition(db)
	if err != nil {
		return 0, err
	}
	for _, number := range logs {
		if number > last+1 {
			break
		}
		content, err := readFile(d.FS, d.path(logName(number)))
		if err != nil {
			return 0, err
		}
		for ; ; number++ {
			var batch []byte
			batch, content = cutRecord(content, d.syncRecord.crc)
			if batch == nil {
				break
			}
			if number <= last {
				continue
			}
			if err := applyRecord(db, batch); err != nil {
				return 0, err
			}
			last = number
		}
	}
	return last, nil
}

func applyRecord(db *pebble.DB, batch []byte) error {
	b := db.NewBatch()
	err := b.SetRepr(bytes.Clone(batch)) // Pebble keeps the bytes, and reuses them.
	if err == nil {
		err = b.Commit(pebble.NoSync)
	}
	return errors.Join(err, b.Close())
}

// recover moves what the last process left in logs into the tables, and removes those logs.
func (j *journal) recover() error {
	d := j.disk
	logs, err := d.listLogs()
	if err != nil {
		return err
	}
	j.lastRecord, err = d.replay(j.db, logs)
	if len(logs) == 0 {
		if err != nil { // No record can be numbered, but the rest of the store can be read.
			d.health.refuseWrites(explain(err))
		}
		return nil
	}
	if err == nil {
		err = j.db.Flush()
	}
	if err != nil {
		return err
	}
	// A log past a lost record must not come back, since its numbers are given out again.
	for _, first := range logs {
		if err := d.Remove(d.path(logName(first))); err != nil {
			d.health.freeze(err)
		}
	}
	d.change(func() error { return syncDir(d.FS, d.dir) })
	return nil
}
