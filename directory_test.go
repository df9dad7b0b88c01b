package dozen_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen"
)

func makeStore(t *testing.T, dir string) {
	db, books := openBooks(t, dir)
	_, err := books.InsertOne(t.Context(), bson.M{"_id": 1})
	noError(t, errors.Join(err, db.Close()))
}

// describeTree returns the mode and content of everything in dir.
func describeTree(t *testing.T, dir string) map[string]string {
	tree := map[string]string{}
	noError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		var content []byte
		if err == nil && info.Size() > 0 && !info.IsDir() { // Reading the empty lock file would release the lock.
			content, err = os.ReadFile(path)
		}
		if err == nil {
			tree[path] = fmt.Sprint(info.Mode(), " ", string(content))
		}
		return err
	}))
	return tree
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		noError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		noError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

func TestOpenRefusesAndLeavesUntouched(t *testing.T) {
	for want, c := range map[string]struct {
		store bool
		files map[string]string
	}{
		"format version 3, from a newer dozen": {true, map[string]string{"FORMAT": "dozen store format 3\n"}},
		"its FORMAT file does not say":         {true, map[string]string{"FORMAT": "dozen store f\x00rmat 1\n"}},
		`not a dozen store: it holds "notes"`:  {false, map[string]string{"notes": "mine"}},
		`not a dozen store: it holds "data"`:   {false, map[string]string{"data/table.csv": "a,b"}},
		"a backup does that was cut short":     {false, map[string]string{"data/LOCK": ""}},
		"mongod's data directory":              {false, map[string]string{"WiredTiger": ""}},
		"it is a file":                         {false, map[string]string{"": "mine"}},
		"its data files are missing":           {false, map[string]string{"FORMAT": "dozen store format 1\n"}},
	} {
		dir := filepath.Join(t.TempDir(), "store")
		if c.store {
			makeStore(t, dir)
		}
		writeFiles(t, dir, c.files)
		before := describeTree(t, dir)
		_, err := dozen.Open(dir)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v, want the directory and %q", err, want)
		}
		if !maps.Equal(before, describeTree(t, dir)) {
			t.Errorf("%s: the directory changed", want)
		}
	}
}

func TestOpenRefusesAHeldStore(t *testing.T) {
	const held = "DOZEN_TEST_HELD_STORE"
	refused := func(dir string) {
		_, err := dozen.Open(dir)
		if !errors.Is(err, dozen.ErrLocked) || !strings.Contains(err.Error(), "dozen serve") {
			t.Errorf("%s: got %v, want ErrLocked and what to do", dir, err)
		}
	}
	if dir := os.Getenv(held); dir != "" {
		refused(dir)
		return
	}
	dir := filepath.Join(t.TempDir(), "store")
	openBooks(t, dir) // A new store has no background work that would change it.
	before := describeTree(t, dir)
	refused(dir)
	if link := dir + "-link"; os.Symlink(dir, link) == nil {
		refused(link)
	}
	// The refusals above must not have released the lock, as closing its file would.
	other := exec.Command(os.Args[0], "-test.run=^TestOpenRefusesAHeldStore$")
	other.Env = append(os.Environ(), held+"="+dir)
	if out, err := other.CombinedOutput(); err != nil {
		t.Errorf("in another process: %v: %s", err, out)
	}
	if !maps.Equal(before, describeTree(t, dir)) {
		t.Error("the directory changed")
	}
}

func TestStoresAndBackupsArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	root := filepath.Join(t.TempDir(), "root")
	noError(t, os.MkdirAll(filepath.Join(root, "made before"), 0o755))
	makeStore(t, filepath.Join(root, "made before"))
	db, _ := openBooks(t, filepath.Join(root, "new", "store"))
	noError(t, errors.Join(db.Backup(t.Context(), filepath.Join(root, "backup")), db.Close()))
	for path, description := range describeTree(t, root) {
		if mode, _, _ := strings.Cut(description, " "); path != root && mode != "drwx------" && mode != "-rw-------" {
			t.Errorf("%s has mode %s", path, mode)
		}
	}
}
