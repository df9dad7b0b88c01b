package command

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/changestream"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/storage"
)

// validateDocument applies the validator of coll to a document that is about to be inserted, or to replace old.
func (c *call) validateDocument(coll *storage.Collection, old, doc rawbson.Doc) error {
	v := &coll.Options.Validation
	if !v.IsOn() || c.get("bypassDocumentValidation").Truthy() {
		return nil
	}
	if valid, err := v.Validator.Accepts(&c.check, doc); valid || err != nil {
		return err
	}
	if old != nil && v.Level == collopt.Moderate {
		if wasValid, err := v.Validator.Accepts(&c.check, old); !wasValid {
			return err
		}
	}
	if v.Action == collopt.Warn || v.Action == collopt.RejectAndLog {
		// Unlike mongod's log, this one gets neither the document nor its id.
		c.log.Warn("a document failed validation", "collection", coll.Namespace.String(), "action", v.Action)
	}
	if v.Action == collopt.Warn {
		return nil
	}
	return v.Validator.Rejection(&c.check, doc)
}

// checkValidatorAllowed refuses a validator on a collection that MongoDB keeps for itself.
func checkValidatorAllowed(ns storage.Namespace, options collopt.Options) error {
	if options.Validation.Validator != nil &&
		(changestream.IsInternal(ns.DB) || strings.HasPrefix(ns.Collection, "system.")) {
		return mongoerr.New(mongoerr.InvalidOptions, "Document validators are not allowed on the internal %s", ns)
	}
	return nil
}

// countInvalid counts the documents of coll that its validator does not accept.
func (c *call) countInvalid(tx *storage.Tx, coll *storage.Collection) (n int64, err error) {
	v := coll.Options.Validation
	if !v.IsOn() {
		return 0, nil
	}
	docs, err := c.selected(tx, coll.Namespace, new(selection))
	if err != nil {
		return 0, err
	}
	err = rawbson.ForEach(docs, func(doc rawbson.Doc) error {
		valid, err := v.Validator.Accepts(tx.Checker(), doc)
		if !valid {
			n++
		}
		return err
	})
	return n, err
}
