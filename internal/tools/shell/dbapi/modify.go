package dbapi

import "github.com/dozen/dozen/internal/bsonx/rawbson"

func modifyMethods() []method[collection] {
	run := func(command func(collection, call) rawbson.Doc) func(collection, call) any {
		return func(c collection, in call) any { return in.api.codec.Decode(c.db.change(command(c, in)).Get("value")) }
	}
	return []method[collection]{
		{"findOneAndUpdate(filter, update, options)", "update a document and return it", run(collection.findOneAndUpdateCommand)},
		{"findOneAndReplace(filter, document, options)", "replace a document and return it", run(collection.findOneAndReplaceCommand)},
		{"findOneAndDelete(filter, options)", "delete a document and return it", run(collection.findOneAndDeleteCommand)},
		{"findAndModify(command)", "any of those three", run(collection.findAndModifyCommand)},
	}
}

func (c collection) findAndModifyCommand(in call) rawbson.Doc {
	spec := in.requiredDoc(0)
	if spec.Get("query").Missing() { // The server would change whichever document comes first.
		panic(in.api.realm.InvalidInput(`Missing required property: "query"`))
	}
	return in.api.withPlainSort(withOptions(c.command("findAndModify"), spec))
}

func (c collection) findOneAndUpdateCommand(in call) rawbson.Doc {
	return c.findOneAnd(in.requiredDoc(0), field{"update", in.api.operators(in.value(1))}, in.doc(2))
}

func (c collection) findOneAndReplaceCommand(in call) rawbson.Doc {
	return c.findOneAnd(in.requiredDoc(0), field{"update", in.api.replacement(in.value(1))}, in.doc(2))
}

func (c collection) findOneAndDeleteCommand(in call) rawbson.Doc {
	return c.findOneAnd(in.requiredDoc(0), flag("remove", true), in.doc(1))
}

func (c collection) findOneAnd(filter rawbson.Doc, action field, options rawbson.Doc) rawbson.Doc {
	command := c.command("findAndModify", embed("query", filter), action, flag("new", c.db.api.returnsNew(options)))
	command = withOptions(command, build(field{"fields", options.Get("projection")}))
	options = without(options, "projection", "returnDocument", "returnNewDocument", "returnOriginal")
	return c.db.api.withPlainSort(withOptions(command, options))
}

// returnsNew reads the three names that one option has had.
func (a *API) returnsNew(options rawbson.Doc) bool {
	if which := options.Get("returnDocument"); !which.Nullish() {
		if which.TextOrEmpty() != "before" && which.TextOrEmpty() != "after" {
			panic(a.realm.InvalidInput("returnDocument needs to be either 'before' or 'after'"))
		}
		return which.Text() == "after"
	}
	if original := options.Get("returnOriginal"); !original.Nullish() {
		return !original.Truthy()
	}
	return options.Get("returnNewDocument").Truthy()
}
