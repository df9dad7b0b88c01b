package sheet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A step is one part of a column's path, such as tags or [0] in tags[0].
type step struct {
	name      string
	bracketed bool
	inArray   bool // the header as a whole shows that it is a position in an array
	position  int
}

// escapedInName lists the characters that a backslash makes ordinary in a column's name.
const escapedInName = `.[\`

// parsePath splits a column's name. One that only has a full stop in it, such as
// "No.", "St. Louis" or "Weight (kg.)", is a single step.
func parsePath(name string) []step {
	var path []step
	var current []byte
	bracketed := false
	endStep := func() {
		path = append(path, step{name: string(current), bracketed: bracketed})
		current, bracketed = current[:0], false
	}
	for i := 0; i < len(name); i++ {
		switch index := leadingIndex(name[i:]); {
		case name[i] == '\\' && i+1 < len(name) && strings.IndexByte(escapedInName, name[i+1]) >= 0:
			i++
			current = append(current, name[i])
		case index != "" && i > 0:
			endStep()
			current, bracketed = []byte(index), true
			i += len(index) + len("]")
		case name[i] == '.':
			endStep()
		default:
			current = append(current, name[i])
		}
	}
	endStep()
	for i := 1; i < len(path); i++ {
		if !dotSeparates(path[i-1].name, path[i].name) {
			return []step{{name: name}}
		}
	}
	return path
}

// leadingIndex returns the digits of the [0] that text starts with, if that is a whole step.
func leadingIndex(text string) string {
	if text[0] != '[' {
		return ""
	}
	index := text[1 : 1+leadingDigits(text[1:])]
	rest, closed := strings.CutPrefix(text[1+len(index):], "]")
	if closed && (rest == "" || rest[0] == '.' || rest[0] == '[') {
		return index
	}
	return ""
}

// dotSeparates reports whether a dot between two names is part of a path, and not a full stop.
func dotSeparates(before, after string) bool {
	return isPlainName(before) && isPlainName(after) && strings.Count(before, "(") <= strings.Count(before, ")")
}

func isPlainName(name string) bool {
	return name != "" && strings.TrimFunc(name, extjson.IsSpace) == name
}

func isNumeral(name string) bool { return leadingDigits(name) == len(name) }

// isDecimalPoint reports whether a dot between two names would stand between digits, as in pH 7.0.
func isDecimalPoint(before, after string) bool {
	return before != "" && after != "" && isDigit(before[len(before)-1]) && isDigit(after[0])
}

// resolveNumbers decides which numbers in the paths are positions in arrays, and which are only
// parts of names. The columns share their first depth steps.
func resolveNumbers(columns []*column, depth int) {
	for _, group := range groupByStep(columns, depth) {
		if markArray(group, depth+1) {
			continue
		}
		keys := hasNumberedKeys(group, depth+1)
		for _, c := range group {
			for len(c.path) > depth+1 && !c.path[depth].inArray && continuesName(c.path[depth], c.path[depth+1], keys) {
				c.joinSteps(depth)
			}
		}
	}
	for _, group := range groupByStep(columns, depth) {
		resolveNumbers(group, depth+1)
	}
}

func groupByStep(columns []*column, depth int) map[string][]*column {
	groups := map[string][]*column{}
	for _, c := range columns {
		if depth < len(c.path) {
			groups[c.path[depth].name] = append(groups[c.path[depth].name], c)
		}
	}
	return groups
}

// markArray marks the steps at depth as positions if they count from 0, with few gaps.
// A lone ratio.0 is a name, and so are pH 7.0 and pH 7.1.
func markArray(columns []*column, depth int) bool {
	elements := groupByStep(columns, depth)
	if elements["0"] == nil {
		return false
	}
	first := elements["0"][0].path
	isDotted, parent := !first[depth].bracketed, first[depth-1]
	isLone := len(elements) == 1 && len(first) == depth+1
	if isDotted && !parent.inArray && (isLone || isDecimalPoint(parent.name, "0")) {
		return false
	}
	for name := range elements {
		n, err := strconv.Atoi(name)
		if err != nil || n < 0 || n > 2*len(elements) || strconv.Itoa(n) != name {
			return false
		}
	}
	for name, element := range elements {
		for _, c := range element {
			c.path[depth].inArray = true
			c.path[depth].position, _ = strconv.Atoi(name)
		}
	}
	return true
}

// hasNumberedKeys tells the fields of sales.2023 and sales.2024 from the names Fig.2 and,
// beside a column called score, score.1.
func hasNumberedKeys(columns []*column, depth int) bool {
	endsHere := slices.ContainsFunc(columns, func(c *column) bool { return len(c.path) == depth })
	return !endsHere && len(columns) > 1
}

// continuesName reports whether next, which is no position in an array, belongs to the name before it.
func continuesName(name, next step, numberedKeys bool) bool {
	return next.bracketed || isDecimalPoint(name.name, next.name) || isNumeral(next.name) && !numberedKeys
}

// joinSteps makes one name of the step at depth and the next.
func (c *column) joinSteps(depth int) {
	next := c.path[depth+1]
	if next.bracketed {
		c.path[depth].name += "[" + next.name + "]"
	} else {
		c.path[depth].name += "." + next.name
	}
	c.path = slices.Delete(c.path, depth+1, depth+2)
}

// pathName spells a path for --types. Each position in an array is written as the given text.
func pathName(path []step, position string) string {
	var name strings.Builder
	for i, s := range path {
		switch {
		case s.inArray:
			name.WriteString(position)
		case i > 0:
			name.WriteString("." + escapeName(s.name))
		default:
			name.WriteString(escapeName(s.name))
		}
	}
	return name.String()
}

func escapeName(name string) string {
	var escaped []byte
	for i := range len(name) {
		if strings.IndexByte(escapedInName, name[i]) >= 0 {
			escaped = append(escaped, '\\')
		}
		escaped = append(escaped, name[i])
	}
	return string(escaped)
}
