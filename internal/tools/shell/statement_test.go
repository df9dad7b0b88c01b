package shell

import (
	"strings"
	"testing"
)

func statementOf(text string) *Statement {
	var s Statement
	for line := range strings.SplitSeq(text, "\n") {
		s.Add(line)
	}
	return &s
}

func TestStatementComplete(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {
			"", "// (", "f('(')", "x = /[(/]/", "a / (b / c)", "i++ / (2 / 3)", "`${ {a: `}`}.a }`", "/* ( */ 1",
			"use a-b", "f('unclosed", "f(1]", "1 1", "f(\n'unclosed\n)", "function f() { return /[{]/ }",
		},
		false: {"f(", "x =", "1 +", "db.c.", "`a", "`${", "/* a", "try {}", "if (x)", "'a\\", "f({\n1 1"},
	} {
		for _, text := range texts {
			if got := statementOf(text).Complete(); got != want {
				t.Errorf("Complete(%q) = %v", text, got)
			}
		}
	}
}

func TestStatementText(t *testing.T) {
	for text, want := range map[string]string{
		">db.c.find()":             "db.c.find()",
		" > > 1":                   "1",
		"test> x = 1":              "x = 1",
		"rs0 [primary] shop> db.c": "db.c",
		"a> b":                     "a> b",
		"n > db.c.count()":         "n > db.c.count()",
		"x => x":                   "x => x",
		"> f(\n... ... 1)":         "f(\n 1)",
		"> f(\n...{a: 1})":         "f(\n{a: 1})",
		"f(a\n> b)":                "f(a\n> b)",
		"> show dbs\r":             `show("dbs");`,
		".limit(1)":                "_.limit(1)",
		".5":                       ".5",
	} {
		if got := statementOf(text).Text(); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestScript(t *testing.T) {
	for text, want := range map[string]string{
		"a\n> b":                     "a\n> b",
		"use shop\nf()\n  .g()\n":    "use(\"shop\");\nf()\n  .g()\n",
		">a = 1\n>[a]\n>show tables": ";a = 1\n;[a]\n;show(\"tables\");",
	} {
		if got := rewriteScript(text); got != want {
			t.Errorf("rewriteScript(%q) = %q, want %q", text, got, want)
		}
	}
}

// FuzzScript checks that a script keeps its lines, by which errors are placed.
func FuzzScript(f *testing.F) {
	f.Add(">f(`${/[/]/}`, // c\n... '\\\n')\n.g()\nuse x\nlet a, [b] = c; class D {}")
	f.Fuzz(func(t *testing.T, text string) {
		script := rewriteScript(text)
		if strings.Count(script, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q", text, script)
		}
		if program, err := compile("", script); (program == nil) == (err == nil) {
			t.Errorf("compile(%q) = %v, %v", script, program, err)
		}
	})
}
