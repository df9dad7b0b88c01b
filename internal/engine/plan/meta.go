package plan

import (
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// setMeta gives the current document the metadata that any plan can tell.
func (f *fetcher) setMeta() error {
	p := f.plan
	if p.meta == nil || p.CountOnly {
		return nil
	}
	if p.meta.Wants(expr.RecordID) { // As in mongod's clustered collections, it is the key of the id.
		key := p.collection.AppendIDKey(nil, rawbson.Doc(f.doc).Get(idrule.Field))
		p.meta.Set(expr.RecordID, rawbson.Binary(0, key))
	}
	w := f.walker
	if m, merged := f.entries.(*merger); merged {
		w = m.current.walker
	}
	if p.meta.Wants(expr.IndexKey) && w != nil && !p.scansCollection(w.access) {
		p.meta.Set(expr.IndexKey, rawbson.Document(w.access.index.Values(f.doc, w.Key())))
	}
	if p.meta.Wants(expr.SortValues) && p.Sort != nil && !p.blocks() {
		_, err := p.Sort.AppendKey(nil, f.doc)
		return err
	}
	return nil
}
