package query

import (
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/extsort"
)

// SortMemory is how many bytes MongoDB lets a sort hold before it spills.
const SortMemory = 100 << 20

// A KeyFunc appends the key by which a document sorts, as [Sort.AppendKey] does.
type KeyFunc func(dst []byte, doc rawbson.Doc) ([]byte, error)

// Sorted returns the documents of in, which it owns, in the order of their keys.
// Those that tie stay in the order in which they came. Each keeps what it had in meta, which may be nil.
func Sorted(
	in rawbson.Stream, appendKey KeyFunc, o extsort.Options, check *interrupt.Checker, meta *expr.Meta,
) rawbson.Stream {
	return &sortedStream{in: in, appendKey: appendKey, options: o, check: check, meta: meta}
}

// SortError turns an error of a sorter that may hold limit bytes into one for the client.
func SortError(err error, limit int) error {
	if errors.Is(err, extsort.ErrMemoryLimit) {
		return mongoerr.New(mongoerr.QueryExceededMemoryLimitNoDiskUseAllowed,
			"Sort exceeded memory limit of %d bytes, but did not opt in to external sorting.", limit)
	}
	return err
}

type sortedStream struct {
	in        rawbson.Stream
	appendKey KeyFunc
	options   extsort.Options
	check     *interrupt.Checker
	meta      *expr.Meta
	sorter    *extsort.Sorter // nil until the first document is wanted
	held      int
}

func (s *sortedStream) Next() (rawbson.Doc, error) {
	if s.sorter == nil {
		if err := s.readAll(); err != nil {
			return nil, SortError(err, s.options.MemoryLimit)
		}
		s.check.Hold(&s.held, s.sorter.Memory())
	}
	_, packed, _, err := s.sorter.Next()
	if err != nil {
		return nil, err
	}
	doc := s.meta.Unpack(packed)
	return doc, s.check.CheckAfter(len(doc))
}

func (s *sortedStream) readAll() error {
	s.sorter = extsort.New(s.options)
	var key []byte
	return rawbson.ForEach(s.in, func(doc rawbson.Doc) (err error) {
		key, err = s.appendKey(key[:0], doc)
		if err != nil || !s.sorter.Wants(key) {
			return err
		}
		return s.sorter.Add(key, s.meta.Pack(doc))
	})
}

func (s *sortedStream) Close() error {
	s.check.Hold(&s.held, 0)
	if s.sorter == nil {
		return s.in.Close()
	}
	return errors.Join(s.sorter.Close(), s.in.Close())
}
