package main

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTourRunsTwice(t *testing.T) {
	store := t.TempDir()
	for range 2 {
		tour := filepath.Join(repository, "examples", "tour.js")
		out := output(t, exec.Command("dozen", "shell", "--store", store, tour))
		if bytes.Count(out, []byte("refused with code 11000")) != 2 {
			t.Fatalf("want two duplicates in\n%s", out)
		}
	}
}
