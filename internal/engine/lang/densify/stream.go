package densify

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

const (
	maxGenerated  = 500_000 // MongoDB's limit on the documents that one stage makes
	partitionSize = 128     // roughly, besides its fields and its key
)

// A partition is the documents that agree in partitionByFields.
type partition struct {
	fields rawbson.Doc
	next   rawbson.Value // the first value of the sequence that it does not have yet
}

// Open returns the stage's output, which owns in. A new document comes just before the next
// one of its partition. Those after a partition's last come at the end, as on mongod.
func (s *Stage) Open(in rawbson.Stream) rawbson.Stream {
	check, meta := s.options.Scope.Checker(), s.options.Scope.Meta()
	out := &stream{
		Stage: s, check: check, meta: meta, in: query.Sorted(in, s.sort.AppendKey, s.options.Sort, check, meta),
		byKey: map[string]*partition{}, first: s.sequence.lower,
	}
	if s.partition == nil && s.sequence.extent == explicit { // It is filled even if there are no documents.
		out.add(rawbson.Empty())
	}
	return out
}

type stream struct {
	*Stage
	in    rawbson.Stream
	check *interrupt.Checker
	meta  *expr.Meta
	ended bool // in has

	byKey       map[string]*partition
	unfinished  []*partition // in the order in which they were met
	key         []byte
	held        int
	first, last rawbson.Value // where a new partition starts, and the value that was read last

	waiting   rawbson.Doc // has been read, and follows what its partition lacks before last
	saved     []byte      // its metadata
	current   *partition  // of waiting
	generated int
	builder   rawbson.Builder
}

func (s *stream) Next() (rawbson.Doc, error) {
	if s.ended {
		return s.finish()
	}
	if s.waiting == nil {
		doc, err := s.in.Next()
		if err != nil {
			return nil, err
		}
		if doc == nil {
			s.ended = true
			return s.finish()
		}
		v := project.Nested(doc, s.field)
		if v.Nullish() {
			return doc, nil
		}
		if err := s.wait(doc, v); err != nil {
			return nil, err
		}
	}
	if p := s.current; s.sequence.has(p.next) {
		switch sortkey.Compare(p.next, s.last) {
		case -1:
			return s.generate(p)
		case 0:
			p.next = s.sequence.after(s.last) // As on mongod, the type is now the document's.
		}
	}
	doc := s.waiting
	s.waiting = nil
	s.meta.Restore(s.saved)
	return doc, nil
}

// wait makes doc, which has the value v, the waiting document.
func (s *stream) wait(doc rawbson.Doc, v rawbson.Value) error {
	if err := s.sequence.checkValue(v); err != nil {
		return err
	}
	s.waiting, s.saved, s.last = doc, s.meta.Append(s.saved[:0]), v.Clone()
	if s.first.Missing() || s.sequence.extent == ofPartition {
		s.first = s.last
	}
	fields := rawbson.Document(rawbson.Empty())
	if s.partition != nil {
		var err error
		fields, err = s.partition.Eval(doc)
		if err != nil {
			return err
		}
	}
	s.key = s.options.Scope.Collation().AppendKey(s.key[:0], fields)
	s.current = s.byKey[string(s.key)]
	if s.current == nil {
		s.current = s.add(fields.Doc().Clone())
	}
	if s.held > s.options.MaxHeld {
		return mongoerr.New(mongoerr.ExceededMemoryLimit,
			"the partitions of $densify would take more than %d bytes", s.options.MaxHeld)
	}
	return nil
}

func (s *stream) add(fields rawbson.Doc) *partition {
	p := &partition{fields: fields, next: s.first}
	key := s.options.Scope.Collation().AppendKey(nil, rawbson.Document(fields))
	s.byKey[string(key)] = p
	if s.sequence.extent != ofPartition {
		s.unfinished = append(s.unfinished, p)
	}
	s.check.Hold(&s.held, s.held+partitionSize+len(fields)+len(key))
	return p
}

// finish returns the next of the documents that follow the last of their partition.
func (s *stream) finish() (rawbson.Doc, error) {
	for ; len(s.unfinished) > 0; s.unfinished = s.unfinished[1:] {
		p := s.unfinished[0]
		if s.sequence.has(p.next) && (s.sequence.extent == explicit || sortkey.Compare(p.next, s.last) <= 0) {
			return s.generate(p)
		}
	}
	return nil, nil
}

// generate returns the document for the next value of p.
func (s *stream) generate(p *partition) (rawbson.Doc, error) {
	s.generated++
	if s.generated > maxGenerated {
		return nil, mongoerr.New(mongoerr.DensifyTooManyDocuments,
			"Generated %d documents in $densify, which is over the limit of %d.", s.generated, maxGenerated)
	}
	s.meta.Clear()
	s.builder.Reset()
	project.SetField(&s.builder, p.fields, s.field, p.next)
	p.next = s.sequence.after(p.next)
	doc, err := project.CheckLimits(s.builder.Doc())
	return doc, cmp.Or(err, s.check.CheckAfter(len(doc)))
}

func (s *stream) Close() error {
	s.check.Hold(&s.held, 0)
	return s.in.Close()
}
