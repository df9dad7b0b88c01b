package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
)

// rowsPerKey is how many rows of a table are taken for one of its keys. They are the ones that were labelled.
const rowsPerKey = 500

// build fetches a source from the git server at base, and writes its sets below dir.
func (s *source) build(ctx context.Context, base, dir string) error {
	clone := filepath.Join(s.folder(dir), "git")
	if err := s.fetch(ctx, base, clone); err != nil {
		return err
	}
	var failures []error
	for i, k := range s.keys {
		docs, err := s.read(ctx, clone, k.table)
		if err == nil {
			docs = docs[:min(len(docs), rowsPerKey)]
			err = k.write(s.keyFolder(dir, i), docs)
		}
		failures = append(failures, err)
	}
	for _, t := range s.tables {
		docs, err := s.read(ctx, clone, t)
		if err == nil {
			err = t.write(s.databaseFolder(dir), docs)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// fetch makes a clone that has the source's commit, and that downloads each file when it is read.
func (s *source) fetch(ctx context.Context, base, clone string) error {
	if _, err := git(ctx, clone, "cat-file", "-e", s.commit); err == nil {
		return nil
	}
	for _, args := range [][]string{
		{"init", "--bare"},
		{"config", "remote.origin.url", base + s.repository},
		{"fetch", "--depth=1", "--filter=blob:none", "origin", s.commit},
	} {
		if _, err := git(ctx, clone, args...); err != nil {
			return err
		}
	}
	return nil
}

func git(ctx context.Context, clone string, args ...string) ([]byte, error) {
	if err := os.MkdirAll(clone, 0o700); err != nil {
		return nil, err
	}
	var messages bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir", clone}, args...)...)
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(messages.Bytes()))
	}
	return out, nil
}

// read returns a table's documents as dozen import would read them.
func (s *source) read(ctx context.Context, clone string, t table) (docs []rawbson.Doc, err error) {
	name, field, nested := strings.Cut(t.path, "#")
	content, err := git(ctx, clone, "cat-file", "blob", s.commit+":"+name)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(filepath.Dir(clone), path.Base(name))
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.Remove(file)) }()
	found, err := docfile.Find([]string{file}, docfile.Options{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.path, err)
	}
	for record, err := range found[0].Records(ctx) {
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", t.path, err)
		case record.Doc == nil: // Import would reject it.
		case !nested:
			docs = append(docs, record.Doc.Clone())
		case record.Doc.Get(field).Type == rawbson.TypeArray:
			for _, v := range record.Doc.Get(field).Doc().Values() {
				docs = append(docs, v.Doc().Clone())
			}
		}
	}
	return docs, nil
}

// write writes a collection into a folder. The table's column is moved to _id, so its name is lost.
// A row that lacks it, or repeats it, is left out.
func (t table) write(folder string, docs []rawbson.Doc) error {
	var content []byte
	seen := map[string]bool{}
	for _, doc := range docs {
		if t.column == "" {
			content = append(content, doc...)
			continue
		}
		id, rest := cut(doc, t.column)
		isBlank := len(id.Data) == 0 || id.IsText() && id.Text() == ""
		if isBlank || seen[string(id.Data)] {
			continue
		}
		seen[string(id.Data)] = true
		_, rest = cut(rest, "_id")
		var b rawbson.Builder
		b.Value("_id", id)
		b.Elements(rest)
		content = append(content, b.Doc()...)
	}
	if len(content) == 0 {
		return fmt.Errorf("%s: no row has the column %s", t.path, t.column)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, t.collection()+".bson"), content, 0o600)
}

// cut returns the value at a dotted path, and the document without it.
func cut(doc rawbson.Doc, path string) (found rawbson.Value, rest rawbson.Doc) {
	var b rawbson.Builder
	for name, v := range doc.All() {
		inner, isInside := strings.CutPrefix(path, string(name)+".")
		switch {
		case strings.TrimSpace(string(name)) == strings.TrimSpace(path):
			found = v
			continue
		case isInside && v.Type == rawbson.TypeDocument:
			var others rawbson.Doc
			found, others = cut(v.Doc(), inner)
			v = rawbson.Document(others)
		}
		b.Value(string(name), v)
	}
	return found, b.Doc()
}
