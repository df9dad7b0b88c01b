package text

import (
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A passage is one indexed string of a document.
type passage struct {
	text     []byte
	language *language
	weight   int32
}

// A reader finds the passages of documents, on one goroutine.
type reader struct {
	*Spec
	passages []passage
	path     []byte
}

// read returns the passages of doc. They are valid until the next call.
func (r *reader) read(doc rawbson.Doc) ([]passage, error) {
	r.passages, r.path = r.passages[:0], r.path[:0]
	err := r.document(doc, r.language)
	return r.passages, err
}

func (r *reader) document(doc rawbson.Doc, outer *language) error {
	l, err := r.languageOf(doc)
	if err != nil {
		return err
	}
	parent := len(r.path)
	for it := doc.Iter(); it.Next(); {
		if it.Type != rawbson.TypeString && !it.IsContainer() || rawbson.HasDollar(it.Name) ||
			slices.Contains(it.Name, '.') || r.wildcard && string(it.Name) == r.override {
			continue
		}
		r.path = r.path[:parent]
		if parent > 0 {
			r.path = append(r.path, '.')
		}
		r.path = append(r.path, it.Name...)
		if err := r.value(it.Value, cmp.Or(l, outer), false); err != nil {
			return err
		}
	}
	r.path = r.path[:parent]
	return nil
}

// value reads v, which stands at r.path. Only a wildcard looks into an array in an array.
func (r *reader) value(v rawbson.Value, l *language, inArray bool) error {
	weight, onTheWay := r.weights[string(r.path)], r.parents[string(r.path)]
	switch {
	case weight == 0 && !onTheWay && !r.wildcard:
	case v.Type == rawbson.TypeString && (weight > 0 || r.wildcard):
		// As on mongod, the weight that the wildcard was given has no effect.
		r.passages = append(r.passages, passage{v.TextBytes(), l, max(weight, 1)})
	case v.Type == rawbson.TypeDocument && (onTheWay || r.wildcard):
		return r.document(v.Doc(), l)
	case v.Type == rawbson.TypeArray && (!inArray || r.wildcard):
		for it := v.Doc().Iter(); it.Next(); {
			if err := r.value(it.Value, l, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// languageOf returns the language that doc names for itself, or nil.
func (s *Spec) languageOf(doc rawbson.Doc) (*language, error) {
	switch v := doc.Get(s.override); {
	case v.Missing(), v.Type != rawbson.TypeString && s.version == 1:
		return nil, nil
	case v.Type != rawbson.TypeString:
		return nil, mongoerr.New(mongoerr.LanguageOverrideNotString,
			"found language override field in document with non-string type")
	default:
		l := languageNamed(v.Text(), s.version)
		if l == nil {
			return nil, mongoerr.New(mongoerr.LanguageOverrideUnsupported,
				"language override unsupported: %.64s", v.Text())
		}
		return l, nil
	}
}
