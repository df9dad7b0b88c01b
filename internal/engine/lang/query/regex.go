package query

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/regex"
)

// maxRegexMemory bounds a filter's patterns, which grow a thousandfold when compiled.
const maxRegexMemory = 100 << 20

// regexOperator parses the $regex and $options in spec.
func (p *parser) regexOperator(dst []Condition, path string, spec rawbson.Doc) ([]Condition, error) {
	var pattern, options string
	for it := spec.Iter(); it.Next(); {
		switch name := string(it.Name); {
		case name != "$regex" && name != "$options":
		case name == "$regex" && it.Type == rawbson.TypeRegex:
			var own string
			if pattern, own = it.Regex(); own != "" && options != "" {
				return nil, mongoerr.New(mongoerr.FilterRegexAfterOptions, "options set in both $regex and $options")
			}
			options += own
		case it.Type != rawbson.TypeString:
			return nil, badValue("%s has to be a string", name)
		case name == "$regex":
			pattern = it.Text()
		case options != "":
			return nil, mongoerr.New(mongoerr.FilterOptionsAfterRegex, "options set in both $regex and $options")
		default:
			options = it.Text()
		}
	}
	if strings.Contains(pattern+options, "\x00") {
		_, err := regex.Compile(pattern, options) // It has the right refusal for each.
		return nil, err
	}
	return p.plain(dst, path, rawbson.Regex(pattern, options))
}

func (p *parser) regex(path string, spec rawbson.Value) (Condition, error) {
	re, err := regex.Compile(spec.Regex())
	if err != nil {
		return Condition{}, err
	}
	if p.regexMemory += re.Size(); p.regexMemory > maxRegexMemory {
		return Condition{}, mongoerr.New(mongoerr.ExceededMemoryLimit,
			"the regular expressions in the filter need more than %d MiB of memory", maxRegexMemory>>20)
	}
	check := p.scope.Checker()
	return Condition{Op: OpRegex, kind: kindRegex, Path: path, Value: spec, test: func(v rawbson.Value) (bool, error) {
		if !v.IsText() {
			return v.Identical(spec), nil
		}
		if re.MayBeSlow(v.TextBytes()) {
			if err := check.CheckNow(); err != nil {
				return false, err
			}
		}
		return re.Match(v.TextBytes())
	}}, nil
}
