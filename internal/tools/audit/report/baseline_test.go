package report

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func reportOf(database string, findings ...Finding) *Report {
	return &Report{Version: Version, Collections: []Collection{{Database: database, Name: "c", Findings: findings}}}
}

func broken(field string, count int64) Finding {
	return Finding{Rule: "broken-reference", Count: count, Reference: &Reference{Field: field, Target: "users"}}
}

func personal(kinds ...string) Finding { return Finding{Rule: "personal-id", Kinds: kinds} }

func TestCompare(t *testing.T) {
	when := func(kind string) Finding {
		f := broken("on", 1)
		f.When = Condition{"onType", kind}
		return f
	}
	into := func(database string) Finding {
		f := broken("by", 1)
		f.TargetDatabase = database
		return f
	}
	detached := func(from string) Finding { return Finding{Rule: "detached-id", Followed: from} }
	costs := func(causes ...string) *Report { return reportOf("a", Finding{Rule: "id-cost", Causes: causes}) }
	faults := func(wrongType, dangling int64) *Report {
		f := broken("by", wrongType+dangling)
		f.WrongType, f.Dangling = wrongType, dangling
		return reportOf("a", f)
	}
	files := func(root, faulty string, folders ...string) *Report {
		r := &Report{}
		for _, folder := range folders {
			c := Collection{Name: "c", File: root + folder + "/c.json"}
			if folder == faulty {
				c.Findings = []Finding{personal("ssn")}
			}
			r.Collections = append(r.Collections, c)
		}
		return r
	}
	replaced := Comparison{New: 1, Gone: 1}
	two := reportOf("a", personal("email"))
	two.Collections = append(two.Collections, Collection{Database: "b", Name: "c"})
	for name, c := range map[string]struct {
		earlier, now *Report
		want         Comparison
	}{
		"a count grows": {reportOf("a", broken("by", 1)), reportOf("a", broken("by", 9)), Comparison{Known: 1}},
		"another field": {reportOf("a", broken("by", 1)), reportOf("a", broken("to", 1)),
			Comparison{New: 1, Gone: 1}},
		"another database": {reportOf("a", into("x")), reportOf("a", into("y")), Comparison{New: 1, Gone: 1}},
		"another leader":   {reportOf("a", detached("x")), reportOf("a", detached("y")), Comparison{New: 1, Gone: 1}},
		"another kind":     {reportOf("a", when("A")), reportOf("a", when("B")), Comparison{New: 1, Gone: 1}},
		"no longer a kind": {reportOf("a", when("A")), reportOf("a", broken("on", 1)), Comparison{Known: 1}},
		"fewer kinds": {reportOf("a", personal("email", "ssn")), reportOf("a", personal("ssn")),
			Comparison{Known: 1}},
		"more kinds": {reportOf("a", personal("ssn")), reportOf("a", personal("email", "ssn")),
			Comparison{New: 1, Gone: 1}},
		"revealed": {reportOf("a", broken("acl.***", 1)), reportOf("a", broken("acl.zqv", 1)), Comparison{Known: 1}},
		"masked alike": {reportOf("a", broken("***", 1)), reportOf("a", broken("***", 1), broken("***", 2)),
			Comparison{New: 1, Known: 1}},
		"another cause":         {costs("size"), costs("order"), replaced},
		"fewer causes":          {costs("size", "order"), costs("order"), Comparison{Known: 1}},
		"a cause twice":         {costs("unique-index:***"), costs("unique-index:***", "unique-index:***"), replaced},
		"a cause revealed":      {costs("unique-index:***"), costs("unique-index:zqv"), Comparison{Known: 1}},
		"before causes":         {costs(), costs("size"), Comparison{Known: 1}},
		"another fault":         {faults(0, 3), faults(3, 0), replaced},
		"one fault less":        {faults(2, 3), faults(0, 9), Comparison{Known: 1}},
		"another folder":        {files("", "x", "x", "y"), files("", "y", "x", "y"), replaced},
		"a further folder":      {files("", "x", "x"), files("", "y", "x", "y"), replaced},
		"folders, moved":        {files("old/", "y", "x", "y"), files(`new\`, "y", "x", "y"), Comparison{Known: 1}},
		"one database, renamed": {reportOf("a", personal("ssn")), reportOf("z", personal("ssn")), Comparison{Known: 1}},
		"one of two databases":  {two, reportOf("b", personal("email")), Comparison{New: 1}},
	} {
		var saved bytes.Buffer
		if err := c.earlier.WriteJSON(&saved); err != nil {
			t.Fatal(err)
		}
		baseline, err := ReadBaseline(&saved)
		if err != nil {
			t.Fatal(err)
		}
		c.now.Compare(baseline)
		if *c.now.Baseline != c.want || c.now.Reaches(Low) != (c.want.New > 0) {
			t.Errorf("%s: got %+v, want %+v", name, *c.now.Baseline, c.want)
		}
	}
}

const unversioned = `{"collections": [{"name": "c", "findings": [{"rule": "personal-id", "kinds": ["ssn"]}]}]}`

func TestReadBaseline(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(unversioned + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{unversioned, "\ufeff" + unversioned, wide} {
		baseline, err := ReadBaseline(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		r := reportOf("", personal("ssn"))
		r.Compare(baseline)
		if r.Reaches(Low) {
			t.Errorf("%q excuses nothing", text)
		}
	}
	for text, want := range map[string]string{
		"": "empty", unversioned[:30]: "cut short", "users  3 documents": "at byte 1", unversioned + "{}": "follows",
		`{"_id": 1}`: "not the report", `[]`: "not the report", `{"collections": [null]}`: "not the report",
		`{"version": 2, "collections": {}}`: "version 2", `{"rejected": "0"}`: "wrong type at byte 16",
	} {
		if _, err := ReadBaseline(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReadBaseline(f *testing.F) {
	f.Add(unversioned)
	f.Fuzz(func(t *testing.T, text string) {
		baseline, err := ReadBaseline(strings.NewReader(text))
		if err != nil {
			return
		}
		r := reportOf("", personal("ssn"), broken("by", 1))
		r.Compare(baseline)
		if c := r.Baseline; c.New+c.Known != 2 || min(c.New, c.Known, c.Gone) < 0 {
			t.Errorf("got %+v", c)
		}
	})
}
