package dbapi

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/tools/shell/js"
)

// A connection is what mongosh calls Mongo. Each one leads to the shell's own store: a script never dials.
type connection struct{ api *API }

func (c connection) String() string                        { return c.api.store.String() }
func (c connection) Pretty(func(goja.Value) string) string { return c.String() }

func connectionMethods() []method[connection] {
	return []method[connection]{
		{"getDB(name)", "a database", func(c connection, in call) any { return c.api.database(in.text(0)) }},
		{"getDBNames()", "the names of the databases", func(c connection, _ call) any { return c.api.DatabaseNames() }},
		{"getDBs()", "their names and sizes", func(c connection, _ call) any { return c.api.listDatabases(false) }},
		{"getCollection(namespace)", "a collection, as database.name", func(c connection, in call) any {
			db, name, _ := strings.Cut(in.text(0), ".")
			return c.api.database(db).collection(name)
		}},
		{"getURI()", "the store, with any password masked", func(c connection, _ call) any { return c.String() }},
		{"close()", "", func(connection, call) any { return goja.Undefined() }},
		{"startSession(options)", "a session, for transactions", startSession},
		{"setReadPref()", "", unsupported[connection]},
		{"watch(pipeline, options)", "follow the changes of every database", connection.watch},
	}
}

// installConnect defines Mongo and connect. The database db is what connect gives if it is given no address.
func (a *API) installConnect(db string) {
	r := a.realm
	mongo := r.DefineFactory(r.GlobalObject(), "Mongo", func(args js.Args) *goja.Object {
		a.checkAddress(args)
		return a.connections.Wrap(connection{a})
	})
	js.Check(mongo.Set("prototype", a.connections.Prototype))
	r.Define(r.GlobalObject(), "connect", func(args js.Args) any {
		name := args.TextOr(0, db)
		if len(args) > 1 || strings.ContainsAny(name, ".:/@") { // As in mongosh, a lone word names a database.
			name = cmp.Or(a.checkAddress(args).database, "test")
		}
		return a.databases.Wrap(a.database(name))
	})
}

// checkAddress reads the arguments of Mongo or connect, and throws unless they mean the shell's own store.
func (a *API) checkAddress(args js.Args) address {
	for i := 1; i < len(args); i++ {
		if args.Has(i) {
			panic(a.realm.Unsupported("a connection with its own user or options (put them in the URI of --store)"))
		}
	}
	given, own := parseAddress(args.TextOr(0, a.store.String())), parseAddress(a.store.String())
	switch {
	case !args.Has(0) || args[0].String() == a.store.String():
		if !a.store.IsURI() {
			return address{}
		}
	case !a.store.IsURI() || !given.fits(own):
		panic(a.realm.Errorf("MongoshUnimplementedError", "a second connection, to %s, is not supported by "+
			"dozen shell; name that server with --store, or leave out the address to use %s", given.hosts, a.store))
	}
	return given
}

// An address is a URI, or HOST[:PORT][/DATABASE].
type address struct{ user, hosts, database, options string }

// parseAddress only cuts up the text. The driver's parser would look up the hosts of a mongodb+srv URI.
func parseAddress(text string) address {
	var a address
	text, isSRV := strings.CutPrefix(strings.TrimPrefix(text, "mongodb://"), "mongodb+srv://")
	if at := strings.LastIndex(text, "@"); at >= 0 {
		a.user, _, _ = strings.Cut(text[:at], ":")
		text = text[at+1:]
	}
	text, a.options, _ = strings.Cut(text, "?")
	a.hosts, a.database, _ = strings.Cut(text, "/")
	if name, err := url.PathUnescape(a.database); err == nil {
		a.database = name
	}
	a.hosts = strings.ReplaceAll(strings.ToLower(a.hosts), "localhost:", "127.0.0.1:")
	if !isSRV && !strings.Contains(a.hosts, ":") {
		a.hosts = parseAddress(a.hosts + ":27017").hosts
	}
	return a
}

// fits reports whether a connection to own is all that a asks for.
func (a address) fits(own address) bool {
	return a.hosts == own.hosts && cmp.Or(a.user, own.user) == own.user && cmp.Or(a.options, own.options) == own.options
}
