package collation

import (
	"fmt"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// defaultsOf returns the settings that a locale has unless a specification says otherwise.
func defaultsOf(locale string) (settings, error) {
	if locale != "en" && locale != "en_US" && locale != "fr" {
		return settings{}, mongoerr.Unsupported("the collation locale %q", locale)
	}
	return settings{locale: locale, caseFirst: "off", strength: 3, alternate: "non-ignorable", maxVariable: "punct"}, nil
}

func (c *Collation) appendText(dst, text []byte) []byte {
	tag := fmt.Sprintf("en-u-ks-level%d-kn-%t", c.strength, c.numericOrdering)
	return append(dst, collate.New(language.Make(tag)).Key(new(collate.Buffer), text)...)
}
