package plan

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A sort with a limit returns few of its documents. If the entries have the sorted fields, stubs go through it
// in their place, and only those that are left are fetched. A stub starts with its id key, under a name
// with which no document starts, and goes on with the sorted fields.
const stubField = "$stub"

func (f *fetcher) stub(id []byte, fields rawbson.Doc) rawbson.Doc {
	f.stubs.Reset()
	f.stubs.Value(stubField, rawbson.Binary(0, id))
	f.stubs.Elements(fields)
	return f.stubs.Doc()
}

// fetchStubs puts the document in place of each stub.
func (p *Plan) fetchStubs(docs rawbson.Stream) rawbson.Stream {
	var fetched rawbson.Doc
	return rawbson.MapStream(docs, func(doc rawbson.Doc) (_ rawbson.Doc, err error) {
		first := doc.First()
		if string(first.Name) != stubField {
			return doc, nil
		}
		_, id := first.Binary()
		p.docsExamined++
		fetched, err = p.get(fetched[:0], id)
		return fetched, err
	})
}
