package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A Baseline is an earlier report, as far as it takes to tell which findings are new.
type Baseline struct {
	rejected    int64
	denied      int
	byName      map[string][]*earlierCollection
	oneDatabase bool
}

type earlierCollection struct {
	Name, Database, File     string
	Follows, FollowsDatabase string
	Findings                 []earlierFinding
}

// An earlierFinding has what identifies a finding. Exact counts, examples and wording change from run to run.
type earlierFinding struct {
	Rule                       string
	Kinds, Causes              []string
	Field, Target, Plan        string
	TargetDatabase, Rank       string
	Followed, FollowedDatabase string
	WrongType, Dangling        int64
	Keys                       bool
	When                       map[string]string
}

// A Comparison counts a report's findings against a baseline.
type Comparison struct {
	New      int   `json:"new"`
	Known    int   `json:"known"`
	Gone     int   `json:"gone"`             // findings of the baseline, in the collections of the report
	Rejected int64 `json:"rejected"`         // records that the baseline could not read
	Denied   int   `json:"denied,omitempty"` // collections likewise
}

// ReadBaseline reads what [Report.WriteJSON] wrote, in this version or an earlier one.
// Its errors quote nothing of the input.
func ReadBaseline(r io.Reader) (*Baseline, error) {
	const advice = "; make one with dozen audit --format json"
	var earlier struct {
		Version     int
		Rejected    int64
		Denied      int
		Collections []*earlierCollection
	}
	// PowerShell redirects output into UTF-16.
	decoder := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	err := decoder.Decode(&earlier)
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case earlier.Version > Version:
		return nil, fmt.Errorf("the report has version %d, and this dozen reads up to %d", earlier.Version, Version)
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty" + advice)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the report is cut short" + advice)
	case isSyntax:
		return nil, fmt.Errorf("the file is no JSON report: it goes wrong at byte %d"+advice, syntax.Offset)
	case err != nil && !isMistyped:
		return nil, err
	case isMistyped && mistyped.Field != "":
		return nil, fmt.Errorf("the report has a value of the wrong type at byte %d"+advice, mistyped.Offset)
	case isMistyped, earlier.Collections == nil, slices.Contains(earlier.Collections, nil):
		return nil, errors.New("the file is JSON, but not the report of an audit" + advice)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows the report" + advice)
	}
	b := &Baseline{
		rejected: earlier.Rejected, denied: earlier.Denied,
		byName: map[string][]*earlierCollection{}, oneDatabase: true,
	}
	for _, c := range earlier.Collections {
		b.byName[c.Name] = append(b.byName[c.Name], c)
		b.oneDatabase = b.oneDatabase && c.Database == earlier.Collections[0].Database
	}
	return b, nil
}

// collections returns what the baseline has on a collection; two files may have one name. If it and the
// audit are each of one database, that database's name does not matter, since CI often makes a new one.
func (b *Baseline) collections(database, name string, oneDatabase bool) []*earlierCollection {
	return slices.DeleteFunc(slices.Clone(b.byName[name]), func(c *earlierCollection) bool {
		return c.Database != database && (!oneDatabase || !b.oneDatabase)
	})
}

// Follows returns the collection that one followed, if any. oneDatabase says that today's audit is of only one.
func (b *Baseline) Follows(database, name string, oneDatabase bool) (leaderDatabase, leader string) {
	for _, c := range b.collections(database, name, oneDatabase) {
		if c.FollowsDatabase != "" {
			return c.FollowsDatabase, c.Follows
		}
		leader = c.Follows
	}
	return database, leader
}

// Compare marks the findings that a baseline lacks as new. Each of its findings excuses at most one.
func (r *Report) Compare(b *Baseline) {
	r.Baseline = &Comparison{Rejected: b.rejected, Denied: b.denied}
	oneDatabase := len(r.databases()) <= 1
	used := map[*earlierFinding]bool{}
	files := map[place][]string{}
	for _, c := range r.Collections {
		files[c.place()] = append(files[c.place()], c.File)
	}
	for _, c := range r.Collections {
		var earlier []*earlierFinding
		for _, was := range nearest(b.collections(c.Database, c.Name, oneDatabase), c.File, files[c.place()]) {
			for i := range was.Findings {
				f := &was.Findings[i]
				if !used[f] {
					used[f] = false
					earlier = append(earlier, f)
				}
			}
		}
		for i := range c.Findings {
			c.Findings[i].New = true
		}
		// Masks make different names alike, so the names that are spelled the same are paired first.
		for _, same := range [...]func(a, b string) bool{func(a, b string) bool { return a == b }, sameButForMasks} {
			for i := range c.Findings {
				f := &c.Findings[i]
				j := slices.IndexFunc(earlier, func(e *earlierFinding) bool { return !used[e] && e.covers(f, same) })
				if f.New && j >= 0 {
					f.New, used[earlier[j]] = false, true
					r.Baseline.Known++
				}
			}
		}
		r.Baseline.New += len(c.Findings)
	}
	r.Baseline.New -= r.Baseline.Known
	r.Baseline.Gone = len(used) - r.Baseline.Known
}

// nearest returns those of the earlier collections of one name that a file stands for, given all of today's
// files of that name. Their folders tell them apart, as far as their paths end alike.
func nearest(earlier []*earlierCollection, file string, today []string) (found []*earlierCollection) {
	for _, was := range earlier {
		common := commonEnd(was.File, file)
		suitsBetter := func(other *earlierCollection) bool { return commonEnd(other.File, file) > common }
		claims := func(other string) bool { return commonEnd(was.File, other) > common }
		if !slices.ContainsFunc(earlier, suitsBetter) && !slices.ContainsFunc(today, claims) {
			found = append(found, was)
		}
	}
	return found
}

// commonEnd returns how many names the ends of two paths have in common. They may be of different systems.
func commonEnd(a, b string) (n int) {
	isSeparator := func(r rune) bool { return r == '/' || r == '\\' }
	x, y := strings.FieldsFunc(a, isSeparator), strings.FieldsFunc(b, isSeparator)
	for n < min(len(x), len(y)) && x[len(x)-1-n] == y[len(y)-1-n] {
		n++
	}
	return n
}

// hasCauses reports whether each cause is one of the finding's own. Unversioned reports name none.
func (e *earlierFinding) hasCauses(causes []string, same func(a, b string) bool) bool {
	left := slices.Clone(e.Causes)
	for _, cause := range causes {
		what, field, _ := strings.Cut(cause, ":")
		i := slices.IndexFunc(left, func(earlier string) bool {
			earlierWhat, earlierField, _ := strings.Cut(earlier, ":")
			return earlierWhat == what && same(earlierField, field)
		})
		if i < 0 {
			return len(e.Causes) == 0
		}
		left = slices.Delete(left, i, i+1)
	}
	return true
}

// covers reports whether f is the same complaint, with no further cause or kind of personal data.
func (e *earlierFinding) covers(f *Finding, same func(a, b string) bool) bool {
	isNewKind := func(kind string) bool { return !slices.Contains(e.Kinds, kind) }
	if e.Rule != f.Rule || e.Plan != f.Plan || slices.ContainsFunc(f.Kinds, isNewKind) || !e.hasCauses(f.Causes, same) {
		return false
	}
	if f.Reference == nil {
		return e.Followed == f.Followed && e.FollowedDatabase == f.FollowedDatabase
	}
	if e.TargetDatabase != "" && e.TargetDatabase != f.TargetDatabase { // Unversioned reports never name it.
		return false
	}
	isNewFault := f.WrongType > 0 && e.WrongType == 0 || f.Dangling > 0 && e.Dangling == 0
	if isNewFault || e.Rank != "" && f.Rank != "" && e.Rank != f.Rank {
		return false
	}
	// Whether a sibling tells targets apart depends on the data, so only two conditions can disagree.
	for field, kind := range e.When {
		if f.When.Field != "" && (!same(field, f.When.Field) || !same(kind, f.When.Kind)) {
			return false
		}
	}
	return e.Keys == f.Keys && same(e.Field, f.Field) && same(e.Target, f.Target)
}

// sameButForMasks compares two dotted paths, either of which may have some names masked.
func sameButForMasks(a, b string) bool {
	same := func(a, b string) bool { return a == b || a == links.Mask(b) || links.Mask(a) == b }
	return same(a, b) || slices.EqualFunc(strings.Split(a, "."), strings.Split(b, "."), same)
}
