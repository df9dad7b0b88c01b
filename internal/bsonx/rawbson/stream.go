package rawbson

import (
	"cmp"
	"math"
)

// A Stream yields documents one at a time, to one goroutine at a time.
type Stream interface {
	// Next returns the next document, or nil after the last. The document is
	// valid until the next call of Next or Close, and must not be written to.
	Next() (Doc, error)
	// Close releases the stream and those that it reads. It may be called again.
	Close() error
}

// StreamOf returns a stream of docs.
func StreamOf(docs ...Doc) Stream { return &listStream{docs} }

type listStream struct{ docs []Doc }

func (l *listStream) Next() (Doc, error) {
	if len(l.docs) == 0 {
		return nil, nil
	}
	doc := l.docs[0]
	l.docs = l.docs[1:]
	return doc, nil
}

func (*listStream) Close() error { return nil }

// MapStream passes each document of in through f, and drops those for which f returns nil.
func MapStream(in Stream, f func(Doc) (Doc, error)) Stream { return &mappedStream{in, f} }

type mappedStream struct {
	Stream
	f func(Doc) (Doc, error)
}

func (m *mappedStream) Next() (Doc, error) {
	for {
		doc, err := m.Stream.Next()
		if doc == nil || err != nil {
			return nil, err
		}
		doc, err = m.f(doc)
		if doc != nil || err != nil {
			return doc, err
		}
	}
}

// A Skipper is a stream that may drop documents faster than it yields them.
type Skipper interface {
	// Skip drops up to n documents, and returns how many.
	Skip(n int64) (int64, error)
}

// Skip drops up to n documents of in, and returns how many.
func Skip(in Stream, n int64) (int64, error) {
	if skipper, ok := in.(Skipper); ok {
		return skipper.Skip(n)
	}
	return SkipEach(in, n)
}

// SkipEach is like [Skip], and reads each document.
func SkipEach(in Stream, n int64) (int64, error) {
	for skipped := range n {
		if doc, err := in.Next(); doc == nil || err != nil {
			return skipped, err
		}
	}
	return n, nil
}

// Count returns how many documents in has left, and closes it.
func Count(in Stream) (int64, error) {
	n, err := Skip(in, math.MaxInt64)
	return n, cmp.Or(err, in.Close())
}

// SkipStream drops the first n documents of in.
func SkipStream(in Stream, n int64) Stream { return &skippedStream{in, n} }

type skippedStream struct {
	Stream
	left int64
}

// start reports whether the stream has all the documents that are to be dropped.
func (s *skippedStream) start() (bool, error) {
	if s.left == 0 {
		return true, nil
	}
	skipped, err := Skip(s.Stream, s.left)
	s.left -= skipped
	return s.left == 0 && err == nil, err
}

func (s *skippedStream) Next() (Doc, error) {
	if started, err := s.start(); !started {
		return nil, err
	}
	return s.Stream.Next()
}

func (s *skippedStream) Skip(n int64) (int64, error) {
	if started, err := s.start(); !started {
		return 0, err
	}
	return Skip(s.Stream, n)
}

// LimitStream ends after n documents of in, and reads no more than that.
func LimitStream(in Stream, n int64) Stream { return &limitedStream{in, n} }

type limitedStream struct {
	Stream
	left int64
}

func (l *limitedStream) Next() (Doc, error) {
	if l.left <= 0 {
		return nil, nil
	}
	l.left--
	return l.Stream.Next()
}

func (l *limitedStream) Skip(n int64) (int64, error) {
	skipped, err := Skip(l.Stream, min(n, l.left))
	l.left -= skipped
	return skipped, err
}

// ForEach calls f for every document of in, and closes it.
func ForEach(in Stream, f func(Doc) error) (err error) {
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
