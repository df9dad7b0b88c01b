// Package view resolves views to the collections beneath them, and checks how the views of a database fit together.
package view

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
)

// MongoDB's limits on a view, with all the views that it reads.
const (
	maxDepth = 20
	maxBytes = 16_000_000
)

// A Finder returns the options of the view with a name, in one database, or nil if that is no view.
type Finder func(name string) *collopt.Options

// A Resolved view is a pipeline on a collection.
type Resolved struct {
	Collection string // which need not exist
	Stages     []rawbson.Doc
	Collation  *collation.Collation
}

// Resolve follows a view, and any views beneath it. It returns nil if name is no view.
func Resolve(find Finder, name string) (*Resolved, error) {
	options := find(name)
	if options == nil {
		return nil, nil
	}
	r := &Resolved{Collation: options.Collation}
	for depth := 1; options != nil; depth++ {
		if depth == maxDepth { // mongod lets such a view be made, but not read.
			return nil, errTooDeep()
		}
		var stages []rawbson.Doc
		for _, stage := range options.View.Pipeline.All() {
			stages = append(stages, stage.Doc())
		}
		r.Collection, r.Stages = options.View.On, slices.Concat(stages, r.Stages)
		options = find(r.Collection)
	}
	return r, nil
}

// CheckCollation refuses to read the view under another collation than its own.
func (r *Resolved) CheckCollation(order *collation.Collation) error {
	if !r.Collation.Same(order) {
		return mongoerr.New(mongoerr.OptionNotSupportedOnView, "Cannot override a view's default collation")
	}
	return nil
}

func errTooDeep() error {
	return mongoerr.New(mongoerr.ViewDepthLimitExceeded, "View depth limit exceeded; maximum depth is %d", maxDepth)
}
