package command

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
)

// parseIndex reads an index that a client wants for coll, which may be nil.
func parseIndex(coll *storage.Collection, doc rawbson.Doc) (*index.Spec, error) {
	switch {
	case doc.Get("clustered").Truthy():
		return parseClusteredIndex(coll, doc)
	case coll.IsTimeSeries():
		return index.ParseSecondary(doc)
	}
	spec, err := index.Parse(doc)
	if err != nil || spec.Primary() || coll == nil || coll.Options.Clustered == nil {
		return spec, err
	}
	if spec.Name == coll.Options.Clustered.IndexName {
		return nil, mongoerr.New(mongoerr.ClusteredIndexNameTaken,
			"Cannot create an index where the name matches the clusteredIndex but the key does not: %s", doc)
	}
	return spec, nil
}

// parseClusteredIndex accepts only a description of the index that coll was made with.
func parseClusteredIndex(coll *storage.Collection, doc rawbson.Doc) (*index.Spec, error) {
	if coll == nil {
		return nil, mongoerr.New(mongoerr.ClusteredIndexImplicit,
			"Cannot implicitly create a new collection with createIndex 'clustered' option")
	}
	primary, key := coll.Indexes[0], doc.Get("key")
	if coll.Options.Clustered == nil || key.Type != rawbson.TypeDocument || !primary.HasKey(key.Doc()) ||
		doc.Get("name").TextOrEmpty() != primary.Name || !doc.Get("unique").Truthy() {
		return nil, mongoerr.New(mongoerr.ClusteredIndexMismatch,
			"Cannot create index with option 'clustered' that does not match an existing clustered index: %s", doc)
	}
	return primary.Spec, nil
}

func refuseDropOfPrimary(coll *storage.Collection) error {
	if coll.Options.Clustered != nil {
		return mongoerr.New(mongoerr.ClusteredIndexDropped, "It is illegal to drop the clusteredIndex")
	}
	return mongoerr.New(mongoerr.InvalidOptions, "cannot drop _id index")
}
