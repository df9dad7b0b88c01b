package storage

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
)

// These functions give the Details of the changes to the catalog.

func describeCreation(c *Collection) rawbson.Doc {
	var b rawbson.Builder
	b.Elements(c.Options.Doc())
	if c.HasIDIndex() && !c.IsView() {
		b.Document("idIndex", c.Indexes[0].Doc())
	}
	return b.Doc()
}

// describeRename also names the collection that is replaced, unless that is nil.
func describeRename(to Namespace, replaced *Collection) rawbson.Doc {
	var b rawbson.Builder
	b.StartDoc("to")
	b.String("db", to.DB)
	b.String("coll", to.Collection)
	b.End()
	if replaced != nil {
		b.Value("dropTarget", replaced.UUID)
	}
	return b.Doc()
}

func describeIndexes(specs ...*index.Spec) rawbson.Doc {
	var b rawbson.Builder
	b.StartArray("indexes")
	for _, spec := range specs {
		b.Document("", spec.Doc())
	}
	b.End()
	return b.Doc()
}

// indexCreations returns the changes for new indexes. As on mongod, those that
// are built together are one change, unless there are no documents to index.
func indexCreations(specs []*index.Spec, size CollectionSize) []Change {
	if size.Documents > 0 {
		return []Change{{Kind: IndexCreated, Details: describeIndexes(specs...)}}
	}
	var changes []Change
	for _, spec := range specs {
		changes = append(changes, Change{Kind: IndexCreated, Details: describeIndexes(spec)})
	}
	return changes
}
