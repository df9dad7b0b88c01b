package docfile

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

// A tempFile is written once and read any number of times. Close removes it.
type tempFile struct{ *os.File }

func newTempFile() (*tempFile, error) {
	f, err := extsort.TempFile("")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file: %w", err)
	}
	return &tempFile{f}, nil
}

func (s *tempFile) fromStart() io.Reader { return io.NewSectionReader(s, 0, math.MaxInt64) }

// docs yields the documents that were written to s back to back.
func (s *tempFile) docs(ctx context.Context) documents {
	return func(yield func(rawbson.Doc, error) bool) {
		in := bufio.NewScanner(s.fromStart())
		in.Buffer(make([]byte, writeBuffer), 2*maxFrame)
		in.Split(func(data []byte, _ bool) (int, []byte, error) {
			doc, _, _ := rawbson.Split(data)
			return len(doc), doc, ctx.Err()
		})
		for in.Scan() {
			if !yield(in.Bytes(), nil) {
				return
			}
		}
		if err := in.Err(); err != nil {
			yield(nil, err)
		}
	}
}
