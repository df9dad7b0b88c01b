package docfile

import (
	"fmt"
	"io"
	"math"
	"os"

	"github.com/dozen/dozen/internal/extsort"
)

// A scratch is a temporary file that is written once and read any number of times. Close removes it.
type scratch struct{ *os.File }

func newScratch() (*scratch, error) {
	f, err := extsort.TempFile("")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file: %w", err)
	}
	return &scratch{f}, nil
}

func (s *scratch) fromStart() io.Reader { return io.NewSectionReader(s, 0, math.MaxInt64) }
