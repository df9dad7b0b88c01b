package rawbson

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

// SkipStream drops the first n documents of in.
func SkipStream(in Stream, n int64) Stream {
	return MapStream(in, func(doc Doc) (Doc, error) {
		if n > 0 {
			n--
			return nil, nil
		}
		return doc, nil
	})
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
