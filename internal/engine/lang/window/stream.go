package window

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/extsort"
)

// Open returns the stage's output, which owns in. The documents come in the
// order of their partitions, and within each in that of sortBy.
func (s *Stage) Open(in rawbson.Stream) rawbson.Stream {
	if s.partitions {
		evaluators := make([]evaluator, len(s.outputs))
		in = &stream{stage: s, in: in, check: s.options.Scope.Checker(), evaluators: evaluators}
	}
	for _, t := range s.transforms {
		in = rawbson.MapStream(in, t.Apply)
	}
	return in
}

// A stream gives its input in order, and with each document sets the variables of the outputs.
type stream struct {
	stage *Stage
	in    rawbson.Stream
	check *interrupt.Checker
	held  int

	// The sorter's keys are that of the partition and then that of sortBy. Its
	// values are the length of the first key as a uvarint, and then a document with its metadata.
	sorter    *extsort.Sorter // nil until the first document is wanted
	sorted    []byte          // the sorter's next document, or nil after the last
	sortedKey []byte          // of its partition

	partition  *partition // or nil
	current    cursor
	evaluators []evaluator
}

func (s *stream) Next() (rawbson.Doc, error) {
	if s.sorter == nil {
		if err := s.sort(); err != nil {
			return nil, query.SortError(err, s.stage.options.Sort.MemoryLimit)
		}
	}
	if s.partition == nil || s.current.atEnd() {
		if s.sorted == nil {
			return nil, nil
		}
		if err := s.startPartition(); err != nil {
			return nil, err
		}
	}
	if _, err := s.current.next(); err != nil {
		return nil, err
	}
	if err := s.evaluate(); err != nil {
		return nil, err
	}
	return s.current.again(), nil
}

func (s *stream) sort() error {
	s.sorter = extsort.New(s.stage.options.Sort)
	meta := s.stage.options.Scope.Meta()
	var key, record []byte
	err := rawbson.ForEach(s.in, func(doc rawbson.Doc) (err error) {
		key, err = s.stage.appendPartitionKey(key[:0], doc)
		if err != nil {
			return err
		}
		record = binary.AppendUvarint(record[:0], uint64(len(key)))
		if s.stage.sortBy != nil {
			key, err = s.stage.sortBy.AppendKey(key, doc)
			if err != nil {
				return err
			}
		}
		record = append(record, meta.Pack(doc)...)
		return s.sorter.Add(key, record)
	})
	if err != nil {
		return err
	}
	return s.advance()
}

func (s *Stage) appendPartitionKey(dst []byte, doc rawbson.Doc) ([]byte, error) {
	if s.partitionBy == nil {
		return dst, nil
	}
	v, err := s.partitionBy.Eval(doc)
	if err := cmp.Or(err, checkPartition(v)); err != nil {
		return nil, err
	}
	return s.options.Scope.Collation().AppendKey(dst, v.OrNull()), nil
}

// advance reads the sorter's next document.
func (s *stream) advance() error {
	key, record, ok, err := s.sorter.Next()
	if !ok {
		s.sorted = nil
		return err
	}
	length, n := binary.Uvarint(record)
	s.sorted, s.sortedKey = record[n:], key[:length]
	return s.check.CheckAfter(len(s.sorted))
}

func (s *stream) startPartition() error {
	if err := s.closePartition(); err != nil {
		return err
	}
	s.partition = newPartition(s.stage.options)
	key := bytes.Clone(s.sortedKey)
	for s.sorted != nil && bytes.Equal(s.sortedKey, key) {
		if err := s.partition.docs.Append(s.sorted); err != nil {
			return err
		}
		if err := s.advance(); err != nil {
			return err
		}
	}
	s.current = s.partition.start()
	for i, o := range s.stage.outputs {
		if m, ok := s.evaluators[i].(*movingAverage); ok {
			m.restart()
		} else {
			s.evaluators[i] = o.start(s.partition)
		}
		s.partition.heldByOthers += s.evaluators[i].size()
	}
	return nil
}

// evaluate sets the variables of the outputs for the current document.
func (s *stream) evaluate() error {
	results := 0
	for i, e := range s.evaluators {
		s.partition.heldByOthers -= e.size()
		v, err := e.next(s.current.again())
		if err != nil {
			return err
		}
		results += len(v.Data)
		err = cmp.Or(s.partition.checkHeld(e.size()), project.CheckSize(results), s.check.CheckAfter(len(v.Data)))
		if err != nil {
			return err
		}
		s.partition.heldByOthers += e.size()
		s.stage.outputs[i].variable.Set(v.OrNull())
	}
	s.check.Hold(&s.held, s.sorter.Memory()+s.partition.memory())
	return nil
}

func (s *stream) closePartition() (err error) {
	if s.partition != nil {
		err = s.partition.docs.Close()
	}
	s.partition = nil
	return err
}

func (s *stream) Close() error {
	s.check.Hold(&s.held, 0)
	if s.sorter == nil {
		return s.in.Close()
	}
	return errors.Join(s.closePartition(), s.sorter.Close(), s.in.Close())
}
