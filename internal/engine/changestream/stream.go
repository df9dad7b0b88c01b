// Package changestream turns a store's history into MongoDB's change events.
//
// A stream returns events in the order of their commits, and only once they are on the
// disk. So no crash takes back an event that a client has seen, or the token that it holds.
package changestream

import (
	"bytes"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/storage"
)

// maxEventSize leaves room around a document of the largest size, as mongod does.
const maxEventSize = rawbson.MaxSize + 16<<10

// An Image says which version of a document an event is to carry.
type Image int

// The choices of fullDocument and fullDocumentBeforeChange.
const (
	NoImage Image = iota
	CurrentDocument
	AvailableImage
	RequiredImage
)

// Options are those of $changeStream and the stages after it.
type Options struct {
	// Namespace has no collection for a whole database, and is zero for the whole store.
	Namespace           storage.Namespace
	PreImage, PostImage Image
	Expanded            bool

	// At most one of these says where to start. Without any, the stream starts now.
	ResumeAfter, StartAfter rawbson.Doc
	StartAt                 rawbson.Value

	// Pipeline reshapes an event, or returns nil to leave it out.
	Pipeline func(rawbson.Doc) (rawbson.Doc, error)
	Split    bool
}

// A Stream is an open change stream, for one goroutine at a time. It holds nothing that must be released.
type Stream struct {
	Options
	store *storage.Store
	check *interrupt.Checker

	scanned storage.Position // the history is read up to here
	ready   []output         // what is left to return of the last event that was read
	token   token            // all is returned up to here
	resumed bool             // the next event is that of token, which the client has had
	ended   bool
	builder rawbson.Builder
	held    int
}

// An output is an event, or a fragment of one, that has passed the pipeline.
type output struct {
	doc   rawbson.Doc
	token token
}

// Open opens a stream, and has the store keep its history.
func Open(store *storage.Store, check *interrupt.Checker, o Options) (*Stream, error) {
	s := &Stream{Options: o, store: store, check: check}
	present, err := store.KeepHistory()
	if err != nil {
		return nil, err
	}
	if err := s.findStart(present); err != nil {
		return nil, err
	}
	s.scanned, s.resumed = s.token.Position, s.token.kind != betweenEvents
	if s.resumed {
		s.scanned = s.token.before()
	}
	r, err := s.read()
	if err != nil {
		return nil, err
	}
	if s.token.kind == betweenEvents && s.token.uuid != store.HistoryID() {
		err = errTokenNotFound()
	}
	return s, errors.Join(err, r.Close())
}

// tokenAt returns the token of a position up to which the stream has no more events.
func (s *Stream) tokenAt(p storage.Position) token {
	return token{Position: p, kind: betweenEvents, uuid: s.store.HistoryID()}
}

func (s *Stream) findStart(present storage.Position) (err error) {
	switch {
	case s.StartAfter != nil:
		s.token, err = parseToken(s.StartAfter)
	case s.ResumeAfter != nil:
		s.token, err = parseToken(s.ResumeAfter)
		if s.token.kind == afterInvalidation {
			return mongoerr.New(mongoerr.InvalidResumeToken, "Attempting to resume a change stream using "+
				"'resumeAfter' is not allowed from an invalidate notification; use 'startAfter'")
		}
	case !s.StartAt.Missing():
		s.token = s.tokenAt(storage.EndOf(max(storage.TimestampOf(s.StartAt), 1) - 1))
	default:
		s.token = s.tokenAt(present)
	}
	return err
}

// read opens the history where the stream has left off.
func (s *Stream) read() (*storage.HistoryReader, error) {
	r, err := s.store.ReadHistory(s.scanned)
	if errors.Is(err, storage.ErrHistoryLost) && s.resumed && s.token.fragment == 0 {
		// The token's own event is gone, which loses nothing if it was the last to go.
		s.scanned, s.resumed = s.token.Position, false
		r, err = s.store.ReadHistory(s.scanned)
	}
	if errors.Is(err, storage.ErrHistoryLost) {
		return nil, errHistoryLost()
	}
	return r, err
}

// Token returns the token with which to resume after all that has been returned.
func (s *Stream) Token() rawbson.Doc { return s.token.doc() }

// Ended reports whether the stream has been invalidated, and has returned all its events.
func (s *Stream) Ended() bool { return s.ended && len(s.ready) == 0 }

// Fill adds up to size events to an array, as many as there are now and as fit a reply, and returns their number.
func (s *Stream) Fill(b *rawbson.Builder, size int64) (n int64, err error) {
	r, err := s.read()
	if err != nil {
		return 0, err
	}
	start := b.Size()
	for n < size && err == nil {
		if err = s.advance(r); len(s.ready) == 0 {
			break
		}
		next := s.ready[0]
		if n > 0 && b.Size()-start+len(next.doc) > rawbson.MaxSize {
			break
		}
		b.Document("", next.doc)
		s.token, s.ready = next.token, slices.Delete(s.ready, 0, 1)
		n++
	}
	s.holdReady()
	if err := errors.Join(err, r.Close()); err != nil || n == 0 {
		return 0, err
	}
	return n, s.store.Sync()
}

// holdReady counts what the stream keeps between two batches against its cursor.
func (s *Stream) holdReady() {
	size := 0
	for _, waiting := range s.ready {
		size += len(waiting.doc)
	}
	s.builder = rawbson.Builder{}
	s.check.Hold(&s.held, size)
}

// advance reads events until one is ready to be returned, or there are no more.
func (s *Stream) advance(r *storage.HistoryReader) error {
	for len(s.ready) == 0 && !s.ended {
		e, found, err := r.Next()
		switch {
		case err != nil:
			return err
		case s.resumed && (!found || e.Position != s.token.Position || eventToken(&e).uuid != s.token.uuid):
			return errTokenNotFound()
		case !found:
			if s.scanned != s.token.Position || r.End.Time > s.token.Time || s.token.kind == afterInvalidation {
				s.token = s.tokenAt(r.End)
			}
			s.scanned = s.token.Position
			return nil
		}
		s.scanned = e.Position
		if s.shows(&e) {
			err = s.admit(&e)
		}
		s.resumed = false
		if err := errors.Join(err, s.check.CheckAfter(len(e.After))); err != nil {
			return err
		}
	}
	return nil
}

// admit makes ready what the client has not yet had of an event, and of the invalidation that it causes.
func (s *Stream) admit(e *storage.Event) error {
	if s.resumed && s.token.kind == afterInvalidation {
		return nil
	}
	t := eventToken(e)
	if !s.resumed || s.token.fragment > 0 {
		if err := s.admitChange(e, t); err != nil {
			return err
		}
	}
	if !s.invalidatedBy(e) {
		return nil
	}
	s.ended, t.kind = true, afterInvalidation
	doc, err := s.transform(renderInvalidation(e, t.doc()))
	switch {
	case doc != nil:
		s.ready = append(s.ready, output{doc, t})
	case len(s.ready) == 0:
		s.token = t
	}
	return err
}

func (s *Stream) admitChange(e *storage.Event, t token) error {
	doc, err := s.render(e, t.doc())
	if err == nil {
		doc, err = s.transform(doc)
	}
	if doc == nil || err != nil {
		return err
	}
	if err := s.checkImages(e); err != nil {
		return err
	}
	outputs := []output{{doc, t}}
	if s.Split && len(doc) > rawbson.MaxSize {
		outputs = split(doc, t)
	}
	if s.resumed {
		if outputs[0].token.fragment == 0 || int(s.token.fragment) > len(outputs) {
			return fatal(mongoerr.ChangeStreamFatalError,
				"cannot resume from a fragment of an event that this pipeline does not split in the same way")
		}
		outputs = outputs[s.token.fragment:]
	}
	for _, out := range outputs {
		if len(out.doc) > maxEventSize {
			return mongoerr.New(mongoerr.BSONObjectTooLarge, "a change event has %d bytes, and the limit is %d; "+
				"use $project or $changeStreamSplitLargeEvent", len(out.doc), rawbson.MaxSize)
		}
	}
	s.ready = outputs
	return nil
}

// transform passes an event through the pipeline, and returns a copy of the result, or nil.
func (s *Stream) transform(event rawbson.Doc) (rawbson.Doc, error) {
	doc, err := s.Pipeline(event)
	if doc == nil || err != nil {
		return nil, err
	}
	id := doc.Get(idrule.Field)
	if id.Type != rawbson.TypeDocument || !bytes.Equal(id.Data, event.Get(idrule.Field).Data) {
		return nil, fatal(mongoerr.ChangeStreamFatalError, "Encountered an event whose _id field, which contains the "+
			"resume token, was modified by the pipeline. Only transformations that retain the unmodified _id field "+
			"are allowed.")
	}
	return doc.Clone(), nil
}
