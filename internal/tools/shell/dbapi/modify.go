package dbapi

import "github.com/dozen/dozen/internal/bsonx/rawbson"

func modifyMethods() []method[collection] {
	run := func(command func(collection, call) rawbson.Doc) func(collection, call) any {
		return func(c collection, in call) any { return c.db.change(command(c, in)).Get("value") }
	}
	return []method[collection]{
		{"findOneAndUpdate(filter, update, options)", "update one and return it", run(collection.findAndUpdate)},
		{"findOneAndReplace(filter, document, options)", "replace one and return it", run(collection.findAndReplace)},
		{"findOneAndDelete(filter, options)", "delete one and return it", run(collection.findAndDelete)},
		{"findAndModify(command)", "any of those three", run(collection.findAndModify)},
	}
}

// findAndModify returns the command for the method of that name. The next three do the same for findOneAndUpdate,
// findOneAndReplace and findOneAndDelete.
func (c collection) findAndModify(in call) rawbson.Doc {
	spec := in.requiredDoc(0)
	if spec.Get("query").Missing() { // The server would change whichever document comes first.
		panic(in.api.realm.InvalidInput(`Missing required property: "query"`))
	}
	return in.api.withPlainSort(withOptions(c.command("findAndModify"), spec))
}

func (c collection) findAndUpdate(in call) rawbson.Doc {
	return c.findOneAnd(in.requiredDoc(0), field{"update", in.api.operators(in.value(1))}, in.doc(2))
}

func (c collection) findAndReplace(in call) rawbson.Doc {
	return c.findOneAnd(in.requiredDoc(0), field{"update", in.api.replacement(in.value(1))}, in.doc(2))
}

func (c collection) findAndDelete(in call) rawbson.Doc {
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
