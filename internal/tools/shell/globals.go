package shell

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/tools/shell/dbapi"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

const helpText = `The shell runs JavaScript. Tab completes a name, Ctrl-C stops a statement, and Ctrl-D leaves.

  show dbs                   list the databases
  show collections           list the collections of this database
  use NAME                   change the database
  it                         print more of the last cursor
  cls                        clear the screen
  exit                       leave

  db.books.insertOne({...})  write a document
  db.books.find({...})       read documents
  db.help()                  list the methods of a database
  db.books.help()            list the methods of a collection
  db.books.find().help()     list the methods of a cursor

  ObjectId()                 a new id, with .getTimestamp(), .str and .equals(other)
  ISODate, UUID, Long, Int32, Double, Decimal128, BinData, Timestamp, DBRef
                             the other BSON types
  print, printjson, EJSON    write values
  load(file), sleep(ms), quit(status)`

func (s *Shell) installGlobals() {
	r := s.realm
	define := func(name string, f js.Func) { r.Define(r.GlobalObject(), name, f) }
	define("print", s.printTo(s.out, s.printer.Compact))
	define("printjson", s.printTo(s.out, s.printer.Expanded))
	define("help", func(js.Args) any { return helpText })
	define("use", func(args js.Args) any {
		if !args.Has(0) {
			panic(r.InvalidInput("Missing required argument at position 0 (Mongo.use)"))
		}
		return s.api.Use(args[0].String())
	})
	define("show", s.showCommand)
	define("it", func(js.Args) any {
		if s.paged == nil {
			return "no cursor"
		}
		return s.paged
	})
	define("cls", s.clearScreen)
	define("load", s.load)
	define("sleep", s.sleep)
	define("quit", s.quit)
	define("exit", s.quit)
	for _, name := range []string{"require", "setTimeout", "setInterval", "passwordPrompt"} {
		define(name, func(js.Args) any { panic(r.Unsupported(name + "()")) })
	}
	s.setLast(goja.Undefined())
	s.installConsole()
	s.installConfig()
	s.installProcess()
}

func (s *Shell) namespace(name string) *goja.Object {
	o := s.realm.NewObject()
	js.Hide(s.realm.GlobalObject(), name, o)
	return o
}

func (s *Shell) installConfig() {
	r, config := s.realm, s.namespace("config")
	check := func(key goja.Value) {
		if key.String() != "displayBatchSize" {
			panic(r.Unsupported("the setting " + key.String()))
		}
	}
	r.Define(config, "get", func(args js.Args) any {
		check(args.At(0))
		return s.pageSize
	})
	r.Define(config, "set", func(args js.Args) any {
		check(args.At(0))
		size := args.At(1).ToInteger()
		if size < 1 {
			panic(r.InvalidInput("displayBatchSize must be a positive integer"))
		}
		s.pageSize = int(size)
		return `Setting "displayBatchSize" has been changed`
	})
}

// installProcess defines the parts of Node's process through which scripts take arguments and end.
func (s *Shell) installProcess() {
	process, env := s.namespace("process"), s.realm.NewObject()
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		js.Put(env, name, s.realm.ToValue(value))
	}
	js.Hide(process, "env", env)
	s.realm.Define(process, "exit", s.quit)
}

func (s *Shell) showCommand(args js.Args) any {
	var text string
	switch topic := args.TextOr(0, ""); topic {
	case "dbs", "databases":
		text = s.api.DatabaseTable()
	case "collections", "tables":
		text = dbapi.CollectionTable(s.realm.Get("db"))
	case "users":
		reply := s.realm.Invoke(s.realm.Get("db").ToObject(s.realm.Runtime), "getUsers")
		text = s.printer.Compact(js.Property(reply, "users"))
	case "roles", "profile", "log", "logs":
		panic(s.realm.Unsupported("show " + topic))
	default:
		panic(s.realm.InvalidInput(`'%s' is not a valid argument for "show".`, topic))
	}
	if text != "" {
		s.println(s.out, text)
	}
	return goja.Undefined()
}

func (s *Shell) clearScreen(js.Args) any {
	if s.out.terminal {
		if _, err := io.WriteString(s.out.w, "\x1b[H\x1b[2J"); err != nil {
			s.realm.Abort(err)
		}
	}
	return goja.Undefined()
}

func (s *Shell) load(args js.Args) any {
	path := args.At(0).String()
	text, err := os.ReadFile(path)
	if err != nil {
		panic(s.realm.Errorf("Error", "load: %v", err))
	}
	s.runFile(path, string(text))
	return true
}

// runFile runs a script with __filename and __dirname set, by which it finds its neighbours.
func (s *Shell) runFile(path, text string) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		panic(s.realm.Errorf("Error", "load: %v", err))
	}
	global := s.realm.GlobalObject()
	for name, value := range map[string]string{"__filename": absolute, "__dirname": filepath.Dir(absolute)} {
		defer js.Hide(global, name, js.Property(global, name))
		js.Hide(global, name, s.realm.ToValue(value))
	}
	s.run(path, rewriteScript(text))
}

func (s *Shell) sleep(args js.Args) any {
	millis := min(args.At(0).ToInteger(), math.MaxInt64/int64(time.Millisecond))
	select {
	case <-time.After(time.Duration(millis) * time.Millisecond):
	case <-s.realm.Context.Done():
	}
	s.realm.Poll()
	return goja.Undefined()
}

func (s *Shell) quit(args js.Args) any {
	if args.Has(0) && !goja.IsNumber(args[0]) { // or quit("failed") would report success
		panic(s.realm.InvalidInput("the exit status must be a number, not %s", s.printer.Compact(args[0])))
	}
	s.realm.Abort(Exit(args.At(0).ToInteger()))
	return nil
}
