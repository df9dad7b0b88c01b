// Package stream defines how documents flow from a scan through stages to a cursor.
package stream

import "github.com/dozen/dozen/internal/rawbson"

// A Stream yields documents one at a time, to one goroutine at a time.
type Stream interface {
	// Next returns the next document, or nil after the last. The document is
	// valid until the next call of Next or Close, and must not be written to.
	Next() (rawbson.Doc, error)
	// Close releases the stream and those that it reads. It may be called again.
	Close() error
}

// Of returns a stream of docs.
func Of(docs ...rawbson.Doc) Stream { return &list{docs} }

type list struct{ docs []rawbson.Doc }

func (l *list) Next() (rawbson.Doc, error) {
	if len(l.docs) == 0 {
		return nil, nil
	}
	doc := l.docs[0]
	l.docs = l.docs[1:]
	return doc, nil
}

func (*list) Close() error { return nil }

// Map passes each document of in through f, and drops those for which f returns nil.
func Map(in Stream, f func(rawbson.Doc) (rawbson.Doc, error)) Stream { return &mapped{in, f} }

type mapped struct {
	Stream
	f func(rawbson.Doc) (rawbson.Doc, error)
}

func (m *mapped) Next() (rawbson.Doc, error) {
	for {
		doc, err := m.Stream.Next()
		if doc == nil || err != nil {
			return nil, err
		}
		if doc, err = m.f(doc); doc != nil || err != nil {
			return doc, err
		}
	}
}

// Skip drops the first n documents of in.
func Skip(in Stream, n int64) Stream {
	return Map(in, func(doc rawbson.Doc) (rawbson.Doc, error) {
		if n > 0 {
			n--
			return nil, nil
		}
		return doc, nil
	})
}

// Limit ends after n documents of in, and reads no more than that.
func Limit(in Stream, n int64) Stream { return &limited{in, n} }

type limited struct {
	Stream
	left int64
}

func (l *limited) Next() (rawbson.Doc, error) {
	if l.left <= 0 {
		return nil, nil
	}
	l.left--
	return l.Stream.Next()
}

// Each calls f for every document of in, and closes it.
func Each(in Stream, f func(rawbson.Doc) error) (err error) {
	defer func() {
		if closeErr := in.Close(); err == nil {
			err = closeErr
		}
	}()
	for {
		doc, err := in.Next()
		if doc == nil || err != nil {
			return err
		}
		if err := f(doc); err != nil {
			return err
		}
	}
}
