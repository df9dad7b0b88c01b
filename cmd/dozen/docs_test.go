package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// fenced matches a fenced block, with its language and its text as groups.
const fenced = "(?ms)^```(\\w*)\n(.*?)^```$"

// A page is a README, or a page of docs/.
type page struct{ path, text string }

func pages(t *testing.T) (all []page) {
	for _, path := range filesNamed(t, ".md") {
		if filepath.Base(path) == "README.md" || filepath.Base(filepath.Dir(path)) == "docs" {
			all = append(all, page{path, readFiles(t, path)})
		}
	}
	return all
}

func eachPage(t *testing.T, test func(*testing.T, page)) {
	t.Parallel()
	for _, p := range pages(t) {
		t.Run(strings.TrimPrefix(filepath.ToSlash(p.path), repository+"/"), func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// blocks returns the text of the fenced blocks whose language matches a pattern.
func (p page) blocks(language string) (blocks []string) {
	for _, m := range regexp.MustCompile(fenced).FindAllStringSubmatch(p.text, -1) {
		if regexp.MustCompile("^" + language + "$").MatchString(m[1]) {
			blocks = append(blocks, m[2])
		}
	}
	return blocks
}

// prose returns the text outside the fenced blocks.
func (p page) prose() string { return regexp.MustCompile(fenced).ReplaceAllString(p.text, "") }

// spans returns the code within sentences and tables.
func (p page) spans() []string { return matches("`([^`]+)`", strings.ReplaceAll(p.prose(), "\n", " ")) }

// matches returns the first group of every match.
func matches(pattern, text string) (groups []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, m[1])
	}
	return groups
}

// filesNamed returns the repository's files whose names end in suffix.
func filesNamed(t *testing.T, suffix string) (paths []string) {
	t.Helper()
	noError(t, filepath.WalkDir(repository, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "node_modules" {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func readFiles(t *testing.T, paths ...string) string {
	t.Helper()
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(path)
		noError(t, err)
		all.Write(text)
	}
	return all.String()
}

// TestDocsCode checks that each Go block is part of an example that go test runs, and that JSON is JSON.
func TestDocsCode(t *testing.T) {
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := words(readFiles(t, filesNamed(t, "example_test.go")...))
	eachPage(t, func(t *testing.T, p page) {
		for _, block := range p.blocks("go") {
			if !strings.Contains(examples, words(block)) {
				t.Errorf("no example_test.go holds\n%s", block)
			}
		}
		for _, block := range p.blocks("json") {
			if !json.Valid([]byte(block)) {
				t.Errorf("this is not JSON:\n%s", block)
			}
		}
	})
}

func TestDocsNameWhatExists(t *testing.T) {
	tests := matches(`func ((?:Test|Fuzz)\w+)`, readFiles(t, filesNamed(t, "_test.go")...))
	eachPage(t, func(t *testing.T, p page) {
		for _, name := range matches("`((?:Test|Fuzz)[A-Z]\\w+)`", p.text) {
			if !slices.Contains(tests, name) {
				t.Errorf("there is no %s", name)
			}
		}
		exist := func(base string, paths []string) {
			for _, path := range paths {
				if _, err := os.Stat(filepath.Join(base, path)); err != nil {
					t.Error(err)
				}
			}
		}
		exist(filepath.Dir(p.path), matches(`\]\(([^):#]+)[)#]`, p.text))
		exist(repository, matches("`((?:cmd|internal)/[\\w/]+(?:\\.go|\\.py)?)", p.text))
	})
}
