package dbapi

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

type database struct {
	api     *API
	name    string
	session *session // nil outside an explicit one
}

func (d database) String() string                        { return d.name }
func (d database) Pretty(func(goja.Value) string) string { return d.name }

func databaseMethods() []method[database] {
	status := func(name string) func(database, call) any {
		return func(d database, in call) any {
			return d.api.reply(d.admin().run(withOptions(build(number(name, 1)), in.doc(0))))
		}
	}
	named := func(name string) func(database, call) any {
		return func(d database, in call) any {
			return d.api.reply(d.change(withOptions(build(text(name, in.text(0))), in.doc(1))))
		}
	}
	return []method[database]{
		{"getName()", "the name of this database", func(d database, _ call) any { return d.name }},
		{"getMongo()", "the connection", func(d database, _ call) any { return connection{d.api} }},
		{"getSiblingDB(name)", "another database", func(d database, in call) any { return d.sibling(in.text(0)) }},
		{"getCollection(name)", "a collection, whatever its name", func(d database, in call) any {
			return d.collection(in.text(0))
		}},
		{"getCollectionNames()", "its collections' names", func(d database, _ call) any { return d.collectionNames() }},
		{"getCollectionInfos(filter, nameOnly)", "describe the collections", func(d database, in call) any {
			nameOnly := in.value(1)
			if nameOnly.Type == rawbson.TypeDocument {
				nameOnly = nameOnly.Doc().Get("nameOnly")
			}
			return d.listCollections(in.doc(0), nameOnly.Truthy()).toArray(in)
		}},
		{"createCollection(name, options)", "make a collection", named("create")},
		{"createView(name, source, pipeline, options)", "make a view", func(d database, in call) any {
			view := build(text("create", in.text(0)), text("viewOn", in.text(1)), field{"pipeline", in.value(2)})
			return d.api.reply(d.change(withOptions(view, in.doc(3))))
		}},
		{"dropDatabase()", "delete this database", func(d database, in call) any {
			reply := d.change(build(number("dropDatabase", 1), field{"writeConcern", in.value(0)}))
			return with(reply, text("dropped", d.name))
		}},
		{"aggregate(pipeline, options)", "run a pipeline that needs no collection", func(d database, in call) any {
			return d.aggregate(aggregateCommand(rawbson.Int32(1), in))
		}},
		{"runCommand(command)", "send a command", database.runCommand},
		{"adminCommand(command)", "send a command to the admin database", func(d database, in call) any {
			return d.admin().runCommand(in)
		}},
		{"stats(scale)", "counts and sizes", func(d database, in call) any {
			return d.run(withOptions(build(number("dbStats", 1)), scaleOptions(in)))
		}},
		{"version()", "the server's version", func(d database, _ call) any {
			return d.admin().run(build(number("buildInfo", 1))).Get("version").TextOrEmpty()
		}},
		{"hello()", "the server's role and limits", status("hello")},
		{"isMaster()", "", status("isMaster")},
		{"serverBuildInfo()", "how the server was built", status("buildInfo")},
		{"serverStatus()", "the server's counters", status("serverStatus")},
		{"hostInfo()", "the server's machine", status("hostInfo")},
		{"currentOp(filter)", "the operations in progress", func(d database, in call) any {
			if all := in.value(0); all.Type == rawbson.TypeBool {
				return d.admin().run(build(number("currentOp", 1), field{"$all", all}))
			}
			return status("currentOp")(d, in)
		}},
		{"killOp(id)", "", func(d database, in call) any {
			return d.admin().run(build(number("killOp", 1), field{"op", in.value(0)}))
		}},
		{"createUser(user)", "", func(d database, in call) any {
			user := in.requiredDoc(0)
			return d.change(withOptions(build(field{"createUser", user.Get("user")}), without(user, "user")))
		}},
		{"updateUser(name, changes)", "", named("updateUser")},
		{"dropUser(name)", "", named("dropUser")},
		{"getUsers()", "", func(d database, _ call) any { return d.run(build(number("usersInfo", 1))) }},
		{"auth()", "", func(d database, _ call) any {
			panic(d.api.realm.Unsupported("Database.auth() (put the user and password in the URI of --store)"))
		}},
		{"watch(pipeline, options)", "follow the changes of its collections", database.watch},
		{"getSession()", "", func(d database, _ call) any {
			if d.session == nil {
				return goja.Undefined()
			}
			return d.session
		}},
	}
}

func (d database) admin() database { return d.sibling("admin") }

// sibling returns another database in the same session.
func (d database) sibling(name string) database {
	d.name = d.api.database(name).name
	return d
}

// member makes db.name and db.name.part collections. As in mongosh, a name
// that starts with an underscore needs getCollection.
func (d database) member(prefix, name string) goja.Value {
	if strings.HasPrefix(name, "_") || name == "then" || !isCollectionName(name) {
		return nil
	}
	return d.api.collections.Wrap(collection{d, prefix + name})
}

func isCollectionName(name string) bool { return name != "" && !strings.ContainsAny(name, "$\x00") }

func (d database) collection(name string) collection {
	if !isCollectionName(name) {
		panic(d.api.realm.InvalidInput("Invalid collection name: %s", name))
	}
	return collection{d, name}
}

func (d database) runCommand(in call) any {
	if goja.IsString(in.At(0)) {
		command := d.api.realm.NewObject()
		js.Put(command, in.text(0), d.api.realm.ToValue(1))
		in.Args = js.Args{command}
	}
	return d.api.reply(d.run(in.requiredDoc(0)))
}

// reply converts the reply to a command. A standalone dozen adds an operationTime, which
// a standalone mongod does not. A script can read it, but it is not printed.
func (a *API) reply(doc rawbson.Doc) *goja.Object {
	time := doc.Get("operationTime")
	if time.Missing() || !doc.Get("$clusterTime").Missing() {
		return a.codec.DecodeDoc(doc)
	}
	reply := a.codec.DecodeDoc(without(doc, "operationTime"))
	js.Hide(reply, "operationTime", a.codec.Decode(time))
	return reply
}

func (d database) listCollections(filter rawbson.Doc, nameOnly bool) *cursor {
	return d.cursor(build(number("listCollections", 1), embed("filter", filter),
		flag("nameOnly", nameOnly), flag("authorizedCollections", nameOnly)))
}

func (d database) collectionNames() []string {
	var names []string
	for info := range d.listCollections(rawbson.Empty(), true).documents {
		names = append(names, info.Get("name").TextOrEmpty())
	}
	slices.Sort(names)
	return names
}

// scaleOptions reads the argument of stats, which is a scale or options.
func scaleOptions(in call) rawbson.Doc {
	if scale := in.value(0); scale.IsNumber() {
		return build(field{"scale", scale})
	}
	return in.doc(0)
}

func (a *API) database(name string) database {
	if name == "" || strings.ContainsAny(name, "/\\. \"$\x00") {
		panic(a.realm.InvalidInput("Invalid database name: %s", name))
	}
	return database{api: a, name: name}
}

func (a *API) listDatabases(nameOnly bool) rawbson.Doc {
	return a.database("admin").run(build(number("listDatabases", 1), flag("nameOnly", nameOnly)))
}

// DatabaseNames lists the databases.
func (a *API) DatabaseNames() []string {
	var names []string
	for _, info := range inside(a.listDatabases(true).Get("databases")).All() {
		names = append(names, inside(info).Get("name").TextOrEmpty())
	}
	return names
}

// DatabaseTable returns a line for each database, with its size.
func (a *API) DatabaseTable() string {
	var names, sizes []string
	nameWidth, sizeWidth := 0, 0
	for _, info := range inside(a.listDatabases(false).Get("databases")).All() {
		name, size := inside(info).Get("name").TextOrEmpty(), formatSize(integer(inside(info).Get("sizeOnDisk")))
		names, sizes = append(names, name), append(sizes, size)
		nameWidth, sizeWidth = max(nameWidth, len(name)), max(sizeWidth, len(size))
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%-*s  %*s", nameWidth, name, sizeWidth, sizes[i])
	}
	return strings.Join(names, "\n")
}

func formatSize(bytes int) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.2f %ciB", size, units[0])
}

func (a *API) setCurrent(d database) { js.Check(a.realm.Set("db", a.databases.Wrap(d))) }

// Current returns the name of the database in the global db, or "" if it holds something else.
func (a *API) Current() string {
	d, _ := js.Unwrap[database](a.realm.Get("db"))
	return d.name
}

// Use points the global db at a database, and returns a message that says so.
func (a *API) Use(name string) string {
	if name == a.Current() {
		return "already on db " + name
	}
	a.setCurrent(a.database(name))
	return "switched to db " + name
}

// CollectionNames lists the collections of v, if it is a database.
func CollectionNames(v goja.Value) []string {
	d, ok := js.Unwrap[database](v)
	if !ok {
		return nil
	}
	return d.collectionNames()
}

// CollectionTable returns a line for each collection of v, if it is a database. As in
// mongosh, views and time series are marked, and the server's own collections come last.
func CollectionTable(v goja.Value) string {
	d, ok := js.Unwrap[database](v)
	if !ok {
		return ""
	}
	var own, system []string
	marks, width := map[string]string{}, 0
	for info := range d.listCollections(rawbson.Empty(), true).documents {
		name := info.Get("name").TextOrEmpty()
		marks[name] = map[string]string{"view": "[view]", "timeseries": "[time-series]"}[info.Get("type").TextOrEmpty()]
		width = max(width, utf8.RuneCountInString(name))
		if strings.HasPrefix(name, "system.") {
			system = append(system, name)
		} else {
			own = append(own, name)
		}
	}
	slices.Sort(own)
	slices.Sort(system)
	lines := slices.Concat(own, system)
	for i, name := range lines {
		if marks[name] != "" {
			lines[i] = fmt.Sprintf("%-*s  %s", width, name, marks[name])
		}
	}
	return strings.Join(lines, "\n")
}
