// Package conformance records a server's replies to commands, and checks a
// server against such records. README.md describes the file format.
package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
)

// A Case is a sequence of commands on one fresh database.
type Case struct {
	Name  string `json:"name"`
	Steps []Step `json:"steps"`
}

// A Step is a command and its reduced reply.
type Step struct {
	DB   string          `json:"db,omitempty"` // "admin", or empty for the case's database
	Run  json.RawMessage `json:"run"`
	Want json.RawMessage `json:"want,omitempty"`
}

// Line returns c as a line of a case file.
func (c Case) Line() ([]byte, error) {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	err := enc.Encode(c)
	return line.Bytes(), err
}

// Load reads a case file.
func Load(path string) ([]Case, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var cases []Case
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var c Case
		if err := json.Unmarshal(line, &c); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if c.Name == "" || len(c.Steps) == 0 {
			return nil, fmt.Errorf("%s:%d: a case needs a name and steps", path, i+1)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s: no cases", path)
	}
	return cases, nil
}

// Save replaces a case file.
func Save(path string, cases []Case) error {
	var data []byte
	for _, c := range cases {
		line, err := c.Line()
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		data = append(data, line...)
	}
	if err := os.WriteFile(path+".tmp", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// Same reports whether two reduced replies are the same. Spacing and escapes do
// not matter, but the order of keys does.
func Same(a, b json.RawMessage) bool { return bytes.Equal(a, b) || slices.Equal(tokens(a), tokens(b)) }

func tokens(text []byte) []json.Token {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	var all []json.Token
	for {
		t, err := dec.Token()
		if err != nil {
			return all
		}
		all = append(all, t)
	}
}
