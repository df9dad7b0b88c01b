package rekey

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The formats of a plan. Format 1 has no undecided places, and lists neither ids in text, nor
// values that fit only loosely, nor other databases.
const (
	firstPlanVersion = 1
	planVersion      = 2
)

const maxPlanSize = 64 << 20

// ReadPlan reads and checks a plan file.
func ReadPlan(r io.Reader) (*Plan, error) {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop)) // as an editor on Windows may save it
	data, err := io.ReadAll(io.LimitReader(text, maxPlanSize))
	if err != nil {
		return nil, err
	}
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("not a rekey plan: %w", err)
	}
	switch {
	case head.Version > planVersion:
		return nil, fmt.Errorf("the plan has format version %d, and this dozen reads up to %d; use a newer dozen",
			head.Version, planVersion)
	case head.Version < firstPlanVersion:
		return nil, errors.New(`not a rekey plan: it has no valid "version"`)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	plan := new(Plan)
	if err := decoder.Decode(plan); err != nil {
		return nil, err
	}
	for i, f := range plan.Fields {
		if f.Database == plan.Database {
			plan.Fields[i].Database = ""
		}
		if f.Rewrite == nil && plan.Version == firstPlanVersion {
			plan.Fields[i].Rewrite = new(false)
		}
	}
	plan.followReferents()
	if err := plan.check(); err != nil {
		return nil, err
	}
	return plan, nil
}

// Write writes the plan's file.
func (p *Plan) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(p)
}

func (p *Plan) check() error {
	if id, err := hex.DecodeString(p.ID); err != nil || len(id) != tokenSize {
		return fmt.Errorf(`"id" must be the %d hex digits that rekey plan wrote`, 2*tokenSize)
	}
	if err := p.Request.check(); err != nil {
		return err
	}
	index := fieldsByPlace(p.Fields)
	for i, f := range p.Fields {
		switch {
		case f.Collection == "" || len(f.When) > 1:
			return fmt.Errorf(`field %d needs a "collection", a "path", and at most one sibling in "when"`, i+1)
		case index[f.place()] != &p.Fields[i]:
			return fmt.Errorf("field %q is listed twice", f)
		case f.rewrites() && p.obstacle(f) != "":
			return fmt.Errorf("field %q cannot be rewritten: %s", f, p.obstacle(f))
		}
		place, _ := f.place().Referent()
		referent := index[place]
		if referent == nil || f.Rewrite == nil || f.rewrites() == referent.rewrites() {
			continue
		}
		if f.rewrites() || f.Proof == byReferent {
			return fmt.Errorf(`the DBRefs in %q lead to %q, so the two need the same "rewrite"`, f, referent)
		}
	}
	return nil
}
