package dbapi

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func readMethods() []method[collection] {
	count := func(c collection, in call) any { return integer(c.db.run(c.countCommand(in)).Get("n")) }
	return []method[collection]{
		{"find(filter, projection, options)", "a cursor over the matching documents", func(c collection, in call) any {
			return c.db.cursor(c.findCommand(in))
		}},
		{"findOne(filter, projection, options)", "the first match, or null", func(c collection, in call) any {
			return c.db.cursor(with(c.findCommand(in), number("limit", 1), flag("singleBatch", true))).first(in)
		}},
		{"aggregate(pipeline, options)", "a cursor over the output of a pipeline", func(c collection, in call) any {
			return c.db.aggregate(c.aggregateCommand(in))
		}},
		{"countDocuments(filter, options)", "count the matching documents", collection.countDocuments},
		{"estimatedDocumentCount()", "count all documents, without reading them", func(c collection, in call) any {
			return integer(c.db.run(withOptions(c.command("count"), in.doc(0))).Get("n"))
		}},
		{"count(filter, options)", "", deprecated("countDocuments or estimatedDocumentCount", count)},
		{"distinct(field, filter, options)", "the different values of a field", func(c collection, in call) any {
			return c.db.run(c.distinctCommand(in)).Get("values")
		}},
		{"explain(verbosity)", "explain the method that is called next", func(c collection, in call) any {
			return explainable{c, verbosity(in.value(0))}
		}},
	}
}

// filter returns the first argument of a query. An ObjectId stands for {_id: it}.
func filter(in call) rawbson.Doc {
	v := in.value(0)
	switch v.Type {
	case rawbson.TypeObjectID:
		return build(field{"_id", v})
	case rawbson.TypeDocument, rawbson.TypeMissing:
		return inside(v)
	}
	panic(in.api.invalid("Query filter must be a plain object or ObjectId"))
}

func (c collection) findCommand(in call) rawbson.Doc {
	command := c.command("find", embed("filter", filter(in)), field{"projection", in.value(1)})
	return in.api.withPlainSort(withOptions(command, in.doc(2)))
}

func (c collection) countCommand(in call) rawbson.Doc {
	return withOptions(c.command("count", embed("query", filter(in))), in.doc(1))
}

func (c collection) distinctCommand(in call) rawbson.Doc {
	return withOptions(c.command("distinct", text("key", in.text(0)), embed("query", in.doc(1))), in.doc(2))
}

func (c collection) countDocuments(in call) any {
	window, options := partition(in.doc(1), "skip", "limit")
	stages := []rawbson.Doc{build(embed("$match", filter(in)))}
	for _, name := range []string{"skip", "limit"} {
		if n := window.Get(name); n.Truthy() {
			stages = append(stages, build(field{"$" + name, n}))
		}
	}
	stages = append(stages, build(embed("$group", build(number("_id", 1), embed("n", build(number("$sum", 1)))))))
	n := 0
	command := c.command("aggregate", list("pipeline", stages...), embed("cursor", rawbson.Empty()))
	for group := range c.db.cursor(withOptions(command, options)).documents {
		n = integer(group.Get("n"))
	}
	return n
}

func (c collection) aggregateCommand(in call) rawbson.Doc {
	return aggregateCommand(rawbson.String(c.name), in)
}

// aggregateCommand takes a pipeline and options, or each stage as an argument.
func aggregateCommand(source rawbson.Value, in call) rawbson.Doc {
	pipeline, options := field{"pipeline", in.value(0)}, rawbson.Empty()
	if pipeline.value.Type == rawbson.TypeArray {
		options = in.doc(1)
	} else {
		stages := make([]rawbson.Doc, len(in.Args))
		for i := range stages {
			stages[i] = in.requiredDoc(i)
		}
		pipeline = list("pipeline", stages...)
	}
	batch, options := partition(options, "batchSize")
	return withOptions(build(field{"aggregate", source}, pipeline, embed("cursor", batch)), options)
}

// aggregate returns a cursor. A pipeline that writes runs at once, since nobody may read its cursor.
func (d database) aggregate(command rawbson.Doc) any {
	explain, command := partition(command, "explain")
	if explain.First().Truthy() {
		return d.explain(command, verbosity(explain.First().Value))
	}
	c := d.cursor(command)
	if writesOutput(command) {
		c.command = d.withConcern(command)
		c.start()
	}
	return c
}
