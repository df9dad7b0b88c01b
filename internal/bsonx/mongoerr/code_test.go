// The race detector would make this test build the program a second time.
//go:build !race

package mongoerr

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// The types are checked so that a number is found wherever it becomes a Code:
// in a call, a table, a comparison or a sum.
func TestNoCodeIsABareNumber(t *testing.T) {
	self := reflect.TypeFor[Code]().PkgPath()
	module, _, _ := strings.Cut(self, "/internal/")
	const format = `{{.ImportPath}}|{{.Export}}|{{.Dir}}|{{join .GoFiles ","}}|{{join .Imports ","}}`
	listing, err := exec.Command("go", "list", "-export", "-deps", "-f", format, module+"/cmd/dozen").Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	fset := token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		path, dir := fields[0], fields[2]
		exports[path] = fields[1]
		if !slices.Contains(strings.Split(fields[4], ","), self) {
			continue
		}
		var files []*ast.File
		for name := range strings.SplitSeq(fields[3], ",") {
			file, err := parser.ParseFile(fset, filepath.Join(dir, name), nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		info := types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
		if _, err := config.Check(path, fset, files, &info); err != nil {
			t.Fatal(err)
		}
		for e, found := range info.Types {
			number, ok := e.(*ast.BasicLit)
			if ok && number.Value != "0" && found.Type.String() == self+".Code" {
				t.Errorf("%s: give the code %s a name in mongoerr", fset.Position(e.Pos()), number.Value)
			}
		}
		checked++
	}
	if checked == 0 {
		t.Fatal("found no package that imports mongoerr")
	}
}
