package aggregate

import (
	"errors"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// later returns a stream that calls start when it is first read, and then is
// the stream that start returned. It owns both that and in.
func later(in rawbson.Stream, start func() (rawbson.Stream, error)) rawbson.Stream {
	return &postponed{in: in, start: start}
}

type postponed struct {
	in, out rawbson.Stream
	start   func() (rawbson.Stream, error)
}

func (p *postponed) Next() (rawbson.Doc, error) {
	if p.out == nil {
		p.out = rawbson.StreamOf()
		out, err := p.start()
		if err != nil {
			return nil, err
		}
		p.out = out
	}
	return p.out.Next()
}

func (p *postponed) Close() error {
	if p.out == nil {
		p.out = rawbson.StreamOf()
	}
	return errors.Join(p.out.Close(), p.in.Close())
}

// A generated stream is made of its two methods.
type generated struct {
	next  func() (rawbson.Doc, error)
	close func() error
}

func (g generated) Next() (rawbson.Doc, error) { return g.next() }
func (g generated) Close() error               { return g.close() }

func closeNothing() error { return nil }

// flatMap returns the documents of the streams that expand makes of the documents of in.
func flatMap(in rawbson.Stream, expand func(rawbson.Doc) (rawbson.Stream, error)) rawbson.Stream {
	return &flattened{in: in, expand: expand}
}

type flattened struct {
	in, inner rawbson.Stream
	expand    func(rawbson.Doc) (rawbson.Stream, error)
}

func (f *flattened) Next() (rawbson.Doc, error) {
	for {
		if f.inner != nil {
			if doc, err := f.inner.Next(); doc != nil || err != nil {
				return doc, err
			}
			if err := f.closeInner(); err != nil {
				return nil, err
			}
		}
		doc, err := f.in.Next()
		if doc == nil || err != nil {
			return nil, err
		}
		inner, err := f.expand(doc)
		if err != nil {
			return nil, err
		}
		f.inner = inner
	}
}

func (f *flattened) closeInner() error {
	inner := f.inner
	if f.inner = nil; inner == nil {
		return nil
	}
	return inner.Close()
}

func (f *flattened) Close() error { return errors.Join(f.closeInner(), f.in.Close()) }
