package console

import "testing"

func TestWording(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(0, "id"), "0 ids"},
		{Count(1, "index"), "1 index"},
		{Count(1200, "index"), "1,200 indexes"},
		{List(nil), ""},
		{List([]string{"a"}), "a"},
		{List([]string{"a", "b", "c"}), "a, b and c"},
		{Escape("é \x1b[2J\t\u202e"), `é \x1b[2J\t\u202e`},
		{ShellWord("dump/a.b"), "dump/a.b"},
		{ShellWord(""), "''"},
		{ShellWord("ann's $x"), `'ann'\''s $x'`},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
