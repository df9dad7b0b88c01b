package expr

import "github.com/dozen/dozen/internal/mongoerr"

// CheckPath returns an error unless text, such as "a.b", is a valid field path.
func CheckPath(text string) error {
	if text == "" {
		return mongoerr.New(40352, "FieldPath cannot be constructed with empty string")
	}
	_, err := splitPath(text)
	return err
}
