package plan

import (
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// setMeta gives doc, the current document, the metadata that any plan can tell.
func (f *fetcher) setMeta(a *access, doc rawbson.Doc) error {
	p := f.plan
	if p.meta == nil || p.CountOnly {
		return nil
	}
	if p.meta.Wants(expr.RecordID) { // As in mongod's clustered collections, it is the key of the id.
		key := p.collection.AppendIDKey(nil, doc.Get(idrule.Field))
		p.meta.Set(expr.RecordID, rawbson.Binary(0, key))
	}
	if p.meta.Wants(expr.IndexKey) && a != nil && a.source == nil && !p.scansCollection(a) {
		key, _ := f.keyAndHints()
		p.meta.Set(expr.IndexKey, rawbson.Document(a.index.Values(doc, key)))
	}
	if p.meta.Wants(expr.SortValues) && p.Sort != nil && !f.sorted {
		_, err := p.Sort.AppendKey(nil, doc)
		return err
	}
	return nil
}
