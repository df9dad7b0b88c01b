package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
)

func TestQuitReturnsItsStatus(t *testing.T) {
	var printed bytes.Buffer
	a := &app{stdout: &printed, stderr: &printed}
	status := a.run(t.Context(), []string{"--store", ":memory:", "--eval", "db.c.insertOne({}); quit(7)"})
	if status != 7 || printed.Len() > 0 {
		t.Errorf("status %d, want 7; printed %q", status, &printed)
	}
}

func TestTourRunsTwice(t *testing.T) {
	store := filepath.Join(t.TempDir(), "store")
	for range 2 {
		var printed bytes.Buffer
		a := &app{stdout: &printed, stderr: &printed}
		status := a.run(t.Context(), []string{"shell", "--store", store, "../../examples/tour.js"})
		if status != exitDone || strings.Count(printed.String(), "refused with code 11000") != 2 {
			t.Fatalf("status %d:\n%s", status, &printed)
		}
	}
}
