package report

import (
	"strings"
	"testing"
)

func hostileReport(text string) *Report {
	return &Report{Source: text, Notes: []string{text}, Collections: []Collection{{
		Name: text, File: text, Notes: []string{text}, References: []Reference{{Field: text, Target: text}},
		Findings: []Finding{{Summary: text, Evidence: []string{text}, Examples: []string{text},
			Advice: text + "\n" + text}},
	}}}
}

func TestTextObeysNoControlCharacter(t *testing.T) {
	var out strings.Builder
	if err := hostileReport("\x1b[2J\r\u009b\u202e\a").WriteText(&out, Terminal{}); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\r\u009b\u202e\a") || !strings.Contains(out.String(), `\x1b[2J`) {
		t.Errorf("got %q", out.String())
	}
}

func TestHTMLEscapes(t *testing.T) {
	var out strings.Builder
	if err := hostileReport(`"><script>`).WriteHTML(&out); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(out.String(), "<script") || !strings.Contains(out.String(), "&lt;script&gt;") {
		t.Errorf("got %s", out.String())
	}
}

func TestProseWrapsAndCommandsDoNot(t *testing.T) {
	command := "dozen" + strings.Repeat(" word", 20)
	advice := strings.Repeat("some advice ", 20) + "\n" + command
	r := Report{Collections: []Collection{{Findings: []Finding{{Advice: advice}}}}}
	var out strings.Builder
	if err := r.WriteText(&out, Terminal{Width: 50}); err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(out.String(), "\n") {
		if len(line) > 50 && strings.TrimSpace(line) != command {
			t.Errorf("too long: %q", line)
		}
	}
}

func TestPercent(t *testing.T) {
	for p, want := range map[float64]string{0.00009: "0.009%", 0.2534: "25%", 1: "over 99%", 1e-30: "under 0.0000001%",
		1.26e-7: "0.000013%"} {
		if got := Percent(p); got != want {
			t.Errorf("Percent(%v) = %q, want %q", p, got, want)
		}
	}
}

func TestTextListsWhatMatters(t *testing.T) {
	r := Report{Baseline: &Comparison{}, Collections: []Collection{
		{Database: "a", Name: "x", Findings: []Finding{{Rule: "known", Severity: High}, {Rule: "slight", New: true}}},
		{Database: "b", Name: "y", Findings: []Finding{{Rule: "grave", Severity: High, Summary: "s", New: true}}},
	}}
	var out strings.Builder
	if err := r.WriteText(&out, Terminal{}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"Most severe\n  b.y  grave: s\n\n", "New since the baseline\n  b.y  grave: s\n  a.x  slight: \n\n",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in\n%s", want, out.String())
		}
	}
}
