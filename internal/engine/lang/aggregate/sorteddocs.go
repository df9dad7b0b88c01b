package aggregate

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/extsort"
)

// sortedDocs sorts documents by the value that groups them. In the sorter each is
//
//	the document, the value's type, the value
type sortedDocs struct {
	sorter  *extsort.Sorter
	check   *interrupt.Checker
	scratch []byte

	// What advance found.
	more  bool
	key   []byte
	value rawbson.Value
	doc   rawbson.Doc
}

func (s *sortedDocs) add(key []byte, value rawbson.Value, doc rawbson.Doc) error {
	s.scratch = append(append(append(s.scratch[:0], doc...), byte(value.Type)), value.Data...)
	return s.sorter.Add(key, s.scratch)
}

func (s *sortedDocs) advance() (err error) {
	var record []byte
	if s.key, record, s.more, err = s.sorter.Next(); !s.more {
		return err
	}
	s.doc, record, _ = rawbson.Split(record)
	s.value = rawbson.Value{Type: rawbson.Type(record[0]), Data: record[1:]}
	return s.check.CheckAfter(len(s.doc))
}

// feedTies adds to g the current document and the others with its key, and counts them.
func (s *sortedDocs) feedTies(g *group) (n int64, err error) {
	s.scratch = append(s.scratch[:0], s.key...)
	for ; err == nil && s.more && bytes.Equal(s.key, s.scratch); n++ {
		if err = g.add(s.doc); err == nil {
			err = s.advance()
		}
	}
	return n, err
}
