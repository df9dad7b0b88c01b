// Realdata measures the audit on public data. README.md has the method.
//
//	realdata build DIR
//	realdata score DIR tuning|kept-back
//	realdata mistakes DIR tuning|kept-back
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

const usage = "usage: realdata build DIR | score DIR PART | mistakes DIR PART, where PART is tuning or kept-back"

func main() {
	sources, err := readManifest(sourcesTSV, keysTSV, tablesTSV)
	if err == nil {
		err = run(context.Background(), sources, os.Args[1:], os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func run(ctx context.Context, sources []*source, args []string, out io.Writer) error {
	switch {
	case len(args) == 2 && args[0] == "build":
		return buildAll(ctx, sources, args[1], out)
	case len(args) != 3 || args[0] != "score" && args[0] != "mistakes":
		return errors.New(usage)
	}
	s, err := scorePart(ctx, sources, args[1], args[2])
	if err != nil {
		return err
	}
	if args[0] == "mistakes" {
		for _, mistake := range s.mistakes {
			fmt.Fprintln(out, mistake)
		}
	}
	s.write(out)
	return nil
}

// buildAll goes on after a source fails, since a repository may have been removed.
func buildAll(ctx context.Context, sources []*source, dir string, out io.Writer) error {
	var failures []error
	for _, s := range sources {
		fmt.Fprintln(out, s.repository)
		if err := s.build(ctx, "https://github.com/", dir); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.repository, err))
		}
	}
	return errors.Join(failures...)
}

func scorePart(ctx context.Context, sources []*source, dir, part string) (*score, error) {
	total := newScore()
	for _, s := range sources {
		if s.part != part {
			continue
		}
		if err := total.add(ctx, s, dir); err != nil {
			return nil, fmt.Errorf("%s: %w", s.repository, err)
		}
	}
	if total.sources == 0 {
		return nil, errors.New(usage)
	}
	return total, nil
}
