package expr

import (
	"strings"

	"github.com/dozen/dozen/internal/rawbson"
)

// SplitPath returns the names in a field path such as "a.b".
func SplitPath(text string) ([]string, error) { return strings.Split(text, "."), CheckPath(text) }

// CheckFieldName returns an error unless name can be one part of a field path.
func CheckFieldName(name string) error { return checkFieldName(name) }

// Describe writes v as the error messages of expressions and stages do.
func Describe(v rawbson.Value) string { return v.String() }
