package regex

import "strings"

// class reads what follows an opening bracket.
func (t *translator) class() error {
	if _, ok := posixName("[" + t.rest); ok {
		return invalid("POSIX named classes are supported only within a class")
	}
	out := []byte("[")
	if t.take("^") {
		out = append(out, '^')
	}
	for start := len(out); len(out) == start || !t.take("]"); {
		members, err := t.classItem()
		if err != nil {
			return err
		}
		out = append(out, members...)
	}
	t.atom(string(out) + "]")
	return nil
}

// classItem reads a quotation, a range or a member.
func (t *translator) classItem() (string, error) {
	if t.take(`\E`) {
		return "", nil
	}
	if t.take(`\Q`) {
		quoted, _ := t.until(`\E`)
		var all strings.Builder
		for _, r := range quoted {
			all.WriteString(quote(r))
		}
		return all.String(), nil
	}
	low, err := t.member()
	switch {
	case err != nil:
		return "", err
	case !strings.HasPrefix(t.rest, "-]") && t.take("-"):
		return t.rangeFrom(low)
	case low.set != "":
		return low.set, nil
	}
	return quote(low.char), nil
}

func (t *translator) rangeFrom(low member) (string, error) {
	high, err := t.member()
	switch {
	case err != nil:
		return "", err
	case low.set != "" || high.set != "":
		return "", invalid("invalid range in character class")
	case high.char < low.char:
		return "", invalid("range out of order in character class")
	}
	return quote(low.char) + "-" + quote(high.char), nil
}

func (t *translator) member() (member, error) {
	if name, ok := posixName(t.rest); ok {
		t.until(":]")
		return t.posixClass(name)
	}
	switch {
	case t.rest == "":
		return member{}, invalid("missing terminating ] for character class")
	case t.take(`\`):
		return t.escapedMember()
	}
	return member{char: t.next()}, nil
}

func (t *translator) posixClass(name string) (member, error) {
	const known = " alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit "
	switch {
	case !strings.Contains(known, " "+strings.TrimPrefix(name, "^")+" "):
		return member{}, invalid("unknown POSIX class name")
	case !t.unicode:
		return member{set: "[:" + name + ":]"}, nil
	}
	switch name {
	case "alpha":
		return member{set: `\p{L}`}, nil
	case "alnum":
		return member{set: `\p{L}\p{N}`}, nil
	case "lower":
		return member{set: `\p{Ll}`}, nil
	case "upper":
		return member{set: `\p{Lu}`}, nil
	case "digit", "space", "word":
		return t.shorthand(rune(name[0]))
	}
	return member{}, unsupported("[:" + name + ":] after (*UCP)")
}

// posixName returns the name in the [:name:] with which s starts.
func posixName(s string) (string, bool) {
	s, opened := strings.CutPrefix(s, "[:")
	if !opened {
		return "", false
	}
	name, _, closed := strings.Cut(s, ":]")
	return name, closed && !strings.ContainsAny(name, "[] ")
}
