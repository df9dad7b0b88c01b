package docfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Find returns the sources at paths, which are files, folders or [Stdin], in order.
// In a folder and those below it, files that hold no documents are skipped with a notice.
func Find(paths []string, options Options) ([]*Source, error) {
	if _, err := decoderNamed(options.Encoding); err != nil {
		return nil, err
	}
	f := finder{options: options}
	for _, path := range paths {
		if err := f.add(path); err != nil {
			return nil, err
		}
	}
	return f.sources, nil
}

type finder struct {
	options Options
	sources []*Source
	skipped int // parts of dumps
}

func (f *finder) add(path string) error {
	if path == Stdin {
		f.sources = append(f.sources, &Source{Path: path, options: f.options, own: &Collection{}, pipe: true})
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return pathError(path, err)
	}
	if !info.IsDir() {
		f.addFile(f.source(path, info), "")
		return nil
	}
	before := len(f.sources) + f.skipped
	if err := f.addFolder(path, true); err != nil {
		return err
	}
	if len(f.sources)+f.skipped == before {
		return fmt.Errorf("%s: the folder has no files of documents", path)
	}
	return nil
}

// pathError turns "stat x: no such file" into "path: no such file".
func pathError(path string, err error) error {
	return fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err))
}

func (f *finder) source(path string, info fs.FileInfo) *Source {
	s := &Source{Path: path, options: f.options, own: &Collection{}, pipe: !info.Mode().IsRegular()}
	if !s.pipe {
		s.Size = info.Size()
	}
	if !s.pipe || !strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/proc/") {
		name, extension := splitName(path)
		s.own.Name = name
		if extension == metadataExtension {
			s.own.Name += ".metadata"
		}
	}
	return s
}

// addFile adds a file. database is that of the dump's folder that it was found in, if any.
func (f *finder) addFile(s *Source, database string) {
	if !s.pipe && isDumpFile(s) {
		f.addDumpFile(s, database)
	} else {
		f.sources = append(f.sources, s)
	}
}

func (f *finder) addFolder(dir string, named bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return pathError(dir, err)
	}
	database, err := dumpDatabase(dir, entries, named)
	if err != nil {
		return err
	}
	if isServerDatabase(database) {
		f.skip(dir, serverDatabaseNotice(database))
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && name != "__MACOSX" && !strings.HasPrefix(name, "~$") {
			if err := f.addEntry(filepath.Join(dir, name), entry, database); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *finder) addEntry(path string, entry fs.DirEntry, database string) error {
	if entry.IsDir() {
		return f.addFolder(path, false)
	}
	info, err := os.Stat(path)
	if err != nil {
		return pathError(path, err)
	}
	s := f.source(path, info)
	switch {
	case !s.pipe && isDumpPrelude(s):
	case s.pipe || !holdsDocuments(s):
		f.options.notify(path, Notice{Text: "skipped: not a file of documents"})
	default:
		f.addFile(s, database)
	}
	return nil
}

func (f *finder) skip(path string, n Notice) {
	f.skipped++
	f.options.notify(path, n)
}

// holdsDocuments decides on a file in a folder. Any prose could pass for a table,
// so a table must be named as one.
func holdsDocuments(s *Source) bool {
	switch _, extension := splitName(s.Path); extension {
	case ".bson", metadataExtension, ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".archive":
		return true
	case ".md":
		return false
	}
	head, kind, err := s.peek()
	return err == nil && kind != formatTable && len(head) > 0
}

// peek returns the start of a file's content.
func (s *Source) peek() ([]byte, inputFormat, error) {
	r := reading{Source: s, ctx: context.Background()}
	stream, err := r.open()
	if err != nil {
		return nil, 0, err
	}
	stream.close()
	s.bytesRead.Store(0)
	return stream.rest, stream.format, stream.err
}

// splitName splits the last element of path into a collection's name and a lower-case
// extension. The extension of a compressed file is that of its content.
func splitName(path string) (name, extension string) {
	name = filepath.Base(path)
	compressions := []string{".gz", ".gzip", ".zst", ".zstd", ".bz2"}
	for {
		extension = filepath.Ext(name)
		if extension == name {
			return strings.TrimPrefix(name, "."), ""
		}
		name, extension = name[:len(name)-len(extension)], strings.ToLower(extension)
		if !slices.Contains(compressions, extension) {
			break
		}
	}
	if stem, ok := strings.CutSuffix(name, ".metadata"); ok && extension == ".json" {
		return stem, metadataExtension
	}
	return name, extension
}
