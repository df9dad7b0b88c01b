package index

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const maxFields = 32

func (s *Spec) setKey(pattern rawbson.Value) error {
	if pattern.Type != rawbson.TypeDocument {
		return wrongType("key", "an object", pattern)
	}
	s.Key, s.Fields = pattern.Doc(), nil
	if s.Key.IsEmpty() {
		return mongoerr.New(mongoerr.CannotCreateIndex, "Index keys cannot be empty.")
	}
	for name, direction := range s.Key.All() {
		f, err := parseField(string(name), direction)
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(s.Fields, func(other Field) bool { return other.Path == f.Path }):
			return mongoerr.New(mongoerr.BadValue,
				"The field '%s' appears multiple times in the index key pattern %s", f.Path, s.Key)
		case f.Hashed && s.hashed():
			return mongoerr.New(mongoerr.HashedIndexTwoFields, "A maximum of one index field is allowed to be hashed")
		case len(s.Fields) == maxFields:
			return mongoerr.New(mongoerr.TooManyKeyFields, "too many compound keys")
		}
		s.Fields = append(s.Fields, f)
	}
	return nil
}

func parseField(path string, direction rawbson.Value) (Field, error) {
	f := Field{Path: path, parts: strings.Split(path, ".")}
	if direction.Identical(rawbson.String("hashed")) {
		f.Hashed = true
		direction = rawbson.Int32(1)
	}
	if direction.Type == rawbson.TypeString {
		f.Plugin, direction = direction.Text(), rawbson.Int32(1)
		if !slices.Contains([]string{"text", "2d", "2dsphere"}, f.Plugin) {
			return f, mongoerr.New(mongoerr.CannotCreateIndex, "Unknown index plugin '%s'", f.Plugin)
		}
	}
	sign, numeric := direction.AsFloat64()
	if !numeric || !(sign > 0 || sign < 0) {
		return f, mongoerr.New(mongoerr.CannotCreateIndex,
			"Values in the index key pattern must be numbers > 0, numbers < 0, or strings, but got %s", direction)
	}
	f.Descending = sign < 0
	for i, part := range f.parts {
		inDBRef := i > 0 && (part == "$id" || part == "$ref" || part == "$db")
		switch {
		case part == "":
			return f, mongoerr.New(mongoerr.CannotCreateIndex, "Index keys cannot contain an empty field.")
		case path == "$**" && f.Plugin == "text":
		case part == "$**" && i == len(f.parts)-1 && f.Plugin == "" && !f.Hashed:
			f.Plugin = "wildcard"
		case part[0] == '$' && !inDBRef:
			return f, mongoerr.New(mongoerr.CannotCreateIndex,
				"Index key contains an illegal field name: field name starts with '$'.")
		}
	}
	return f, nil
}

// Positional reports whether the path has a part that may name a position in an array.
func (f Field) Positional() bool { return slices.ContainsFunc(f.parts[1:], isPosition) }

func isPosition(part string) bool { return strings.Trim(part, "0123456789") == "" }
