package dbapi

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// withPlainSort rewrites a command's sort from the forms that the Node driver
// takes: "a", ["a", "b"], ["a", -1], [["a", -1]] and {a: "desc"}.
func (a *API) withPlainSort(command rawbson.Doc) rawbson.Doc {
	var keys []field
	switch order := command.Get("sort"); order.Type {
	case rawbson.TypeString:
		keys = []field{number(order.Text(), 1)}
	case rawbson.TypeDocument:
		for name, direction := range order.Doc().All() {
			keys = append(keys, field{string(name), direction})
		}
	case rawbson.TypeArray:
		keys = a.listedSortKeys(order)
	default:
		return command
	}
	for i, key := range keys {
		if n := sortDirection(key.value); n != 0 {
			keys[i] = number(key.name, n)
		} else if key.value.Type == rawbson.TypeString {
			panic(a.invalid("Invalid sort direction: " + key.value.String()))
		}
	}
	return with(command, embed("sort", build(keys...)))
}

func (a *API) listedSortKeys(list rawbson.Value) []field {
	items := list.Doc().Values()
	if len(items) == 2 && sortDirection(items[1]) != 0 {
		items = []rawbson.Value{list}
	}
	keys := make([]field, len(items))
	for i, item := range items {
		name, direction := item, rawbson.Int32(1)
		if item.Type == rawbson.TypeArray {
			name, direction = item.Doc().Get("0"), item.Doc().Get("1")
		}
		if name.Type != rawbson.TypeString || direction.Missing() {
			panic(a.invalid("Invalid sort format: " + list.String()))
		}
		keys[i] = field{name.Text(), direction}
	}
	return keys
}

// sortDirection returns 1 or -1, or 0 if v spells neither.
func sortDirection(v rawbson.Value) int {
	word := strings.ToLower(v.TextOrEmpty())
	switch n := integer(v); {
	case n == 1 || slices.Contains([]string{"1", "asc", "ascending"}, word):
		return 1
	case n == -1 || slices.Contains([]string{"-1", "desc", "descending"}, word):
		return -1
	}
	return 0
}
