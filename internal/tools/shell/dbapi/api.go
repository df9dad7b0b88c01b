// Package dbapi gives JavaScript mongosh's db, with its collections and cursors.
//
// Each method builds a command as raw BSON and sends it through the official
// driver. An option that a method does not know is passed on in the command, so
// that the server honours it or refuses it by name.
package dbapi

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/internal/tools/shell/bsonjs"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// An API is the database objects of one realm. Its methods throw on failure.
type API struct {
	realm     *js.Realm
	codec     *bsonjs.Codec
	store     *target.Target
	warnings  io.Writer
	warned    map[string]bool
	concern   func() rawbson.Value // the URI's write concern, if any
	abandoned abandoned
	open      []*session

	connections *js.Class[connection]
	databases   *js.Class[database]
	collections *js.Class[collection]
	cursors     *js.Class[*cursor]
	wrappers    map[reflect.Type]func(any) *goja.Object // by the Go type that a class holds
}

// Install defines the globals db, which starts as the named database, Mongo and connect.
// It opens nothing: the store is asked for a client before each command.
func Install(r *js.Realm, codec *bsonjs.Codec, store *target.Target, db string, warnings io.Writer) *API {
	a := &API{realm: r, codec: codec, store: store, warnings: warnings, warned: map[string]bool{}}
	a.concern = uriConcern(store)
	a.wrappers = map[reflect.Type]func(any) *goja.Object{}
	a.connections = newClass(a, "Mongo", connectionMethods())
	a.databases = newClass(a, "Database", databaseMethods())
	a.collections = newClass(a, "Collection",
		slices.Concat(readMethods(), writeMethods(), modifyMethods(), indexMethods(), adminMethods()))
	newClass(a, "Explainable", explainMethods())
	a.cursors = newClass(a, "Cursor", append(cursorOptions(), cursorMethods()...))
	newClass(a, "ChangeStreamCursor", streamMethods()).Iterator((*changeStream).next)
	newClass(a, "Session", sessionMethods()).Getter("id", func(s *session) any { return a.toJS(s.id) })
	newClass(a, "Bulk", bulkMethods())
	newClass(a, "BulkFindOp", selectionMethods())

	a.cursors.Iterator((*cursor).next)
	a.databases.Member = func(d database, name string) goja.Value { return d.member("", name) }
	a.collections.Member = func(c collection, name string) goja.Value { return c.db.member(c.name+".", name) }
	a.installConnect(db)
	a.setCurrent(database{api: a, name: db})
	return a
}

// A method is a method of a JavaScript class.
type method[T any] struct {
	usage   string                    // its name and parameters
	summary string                    // for help; empty for an old or a second name
	run     func(self T, in call) any // its result goes through toJS
}

func (m method[T]) name() string {
	name, _, _ := strings.Cut(m.usage, "(")
	return name
}

// newClass makes a class with the given methods, and a help method that lists them.
func newClass[T any](a *API, class string, methods []method[T]) *js.Class[T] {
	c := js.NewClass[T](a.realm, class, nil)
	a.wrappers[reflect.TypeFor[T]()] = func(self any) *goja.Object { return c.Wrap(self.(T)) }
	for _, m := range methods {
		name := m.name()
		c.Method(name, func(self T, args js.Args) any {
			return a.toJS(m.run(self, call{args, a, class + "." + name}))
		})
	}
	c.Method("help", func(T, js.Args) any { return help(class, methods) })
	for _, name := range []string{"toString", "toJSON"} {
		c.Method(name, func(self T, _ js.Args) any {
			if s, ok := any(self).(fmt.Stringer); ok {
				return s.String()
			}
			return class
		})
	}
	return c
}

// toJS converts a method's result, if it is BSON, a list of names or one of this package's objects.
func (a *API) toJS(result any) any {
	switch v := result.(type) {
	case rawbson.Doc:
		return a.codec.DecodeDoc(v)
	case rawbson.Value:
		return a.codec.Decode(v)
	case []string:
		return js.Array(a.realm, v)
	}
	if wrap, ok := a.wrappers[reflect.TypeOf(result)]; ok {
		return wrap(result)
	}
	return result
}

func help[T any](class string, methods []method[T]) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s methods:\n", class)
	for _, m := range methods {
		if m.summary != "" {
			fmt.Fprintf(w, "\n  %s\t%s", m.usage, m.summary)
		}
	}
	js.Check(w.Flush())
	return text.String()
}

// unsupported is the body of a method of mongosh that is refused.
func unsupported[T any](_ T, in call) any { panic(in.api.realm.Unsupported(in.method + "()")) }

// deprecated returns run, preceded by mongosh's warning the first time.
func deprecated[T any](instead string, run func(T, call) any) func(T, call) any {
	return func(self T, in call) any {
		if !in.api.warned[in.method] {
			in.api.warned[in.method] = true
			fmt.Fprintf(in.api.warnings, "DeprecationWarning: %s() is deprecated. Use %s.\n", in.method, instead)
		}
		return run(self, in)
	}
}

// A call is the arguments given to a method.
type call struct {
	js.Args
	api    *API
	method string
}

// required returns an argument that must be given.
func (c call) required(i int) goja.Value {
	if !c.Given(i) {
		panic(c.api.realm.InvalidInput("Missing required argument at position %d (%s)", i, c.method))
	}
	return c.At(i)
}

// value returns an argument as BSON, which is missing if it is null or left out.
func (c call) value(i int) rawbson.Value {
	if !c.Has(i) {
		return rawbson.Value{}
	}
	return c.api.codec.Encode(c.At(i))
}

// doc returns an argument that is a document, which is empty if it is left out.
func (c call) doc(i int) rawbson.Doc {
	if !c.Has(i) {
		return rawbson.Empty()
	}
	return c.requiredDoc(i)
}

func (c call) requiredDoc(i int) rawbson.Doc {
	v := c.api.codec.Encode(c.required(i))
	if v.Type != rawbson.TypeDocument {
		panic(c.wrongType(i, "object", v.Type))
	}
	return v.Doc()
}

func (c call) text(i int) string {
	if !goja.IsString(c.required(i)) {
		panic(c.wrongType(i, "string", c.api.codec.Encode(c.At(i)).Type))
	}
	return c.At(i).String()
}

func (c call) wrongType(i int, want string, got rawbson.Type) *goja.Object {
	return c.api.realm.InvalidInput("Argument at position %d must be of type %s, got %s instead (%s)",
		i, want, got, c.method)
}

// invalid returns the error that the Node driver gives for a bad argument.
func (a *API) invalid(message string) *goja.Object {
	return a.realm.Errorf("MongoInvalidArgumentError", "%s", message)
}
