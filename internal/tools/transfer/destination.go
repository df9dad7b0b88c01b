package transfer

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

const (
	// stagingPrefix starts the name of a collection that is being loaded to replace another.
	stagingPrefix = "dozen_import."
	// asidePrefix starts the name under which old documents wait while they cannot be replaced in one step.
	asidePrefix = "dozen_replaced."
	// maxNamespace is the most bytes in "database.collection". Before MongoDB 4.4 it was oldMaxNamespace.
	maxNamespace, oldMaxNamespace = 255, 120
)

// A destination is a collection that an import writes to.
type destination struct {
	database, name string
	from           []*docfile.Collection
	listed         bool // a source says that it holds this collection, even if empty
	declared       bool // and that source is a dump or script

	prepared bool   // it is ready for documents
	kept     bool   // it is not to be replaced, though others are
	staging  string // the collection that gets its documents until it is replaced, if any
	renamed  bool   // the staging collection has taken its place
	bypass   bool   // it has the dump's own validator, which older documents in the dump need not pass
	refusal  string // why it takes none of its records, if that is so
	counts   tally

	layout *shard.Layout // of the collection that it replaces, if that is sharded
}

func (d *destination) String() string { return d.database + "." + d.name }

// checkName says early, and with a remedy, what a server would say of a name.
func (d *destination) checkName() error {
	switch {
	case d.name == "":
		return errors.New("the input does not name a collection; name one with -c")
	case strings.ContainsAny(d.name, "$\x00") || strings.HasPrefix(d.name, "system.") || d.name[0] == '.':
		return fmt.Errorf("%q cannot be a collection's name; choose one with -c", d.name)
	case len(d.String()) > maxNamespace:
		return fmt.Errorf("the name %q is longer than %d bytes; choose one with -c", d, maxNamespace)
	case strings.ContainsAny(d.database, "/\\. \"$\x00"):
		return fmt.Errorf("%q cannot be a database's name; choose one with -d", d.database)
	}
	return nil
}

// stagingName returns the name under which d's replacement is loaded. It is the
// same in every run, so that the next one clears up after one that was killed.
func (d *destination) stagingName() string { return d.prefixed(stagingPrefix) }

func (d *destination) asideName() string { return d.prefixed(asidePrefix) }

func (d *destination) prefixed(prefix string) string {
	if len(prefix)+len(d.String()) <= oldMaxNamespace {
		return prefix + d.name
	}
	return fmt.Sprintf("%s%.16x", prefix, sha256.Sum256([]byte(d.name)))
}

// writeName returns the collection that gets the documents.
func (d *destination) writeName() string { return cmp.Or(d.staging, d.name) }

// options returns the options of a dump's collection, without those that old servers
// recorded and that change nothing.
func (d *destination) options() rawbson.Doc {
	options := d.from[0].Options
	obsolete := []string{"create", "flags", "autoIndexId", "usePowerOf2Sizes"}
	if !options.Get("capped").Truthy() {
		obsolete = append(obsolete, "capped", "size")
	}
	if validator := options.Get("validator"); validator.Type != rawbson.TypeDocument || validator.Doc().IsEmpty() {
		obsolete = append(obsolete, "validator")
	}
	return without(options, obsolete...)
}

// withRealName keeps the name of the staging collection out of a server's message.
func (d *destination) withRealName(message string) string {
	return strings.ReplaceAll(message, d.writeName(), d.name)
}

func (d *destination) isView() bool { return !d.options().Get("viewOn").Missing() }

func (d *destination) isTimeSeries() bool { return d.from[0].IsTimeSeries() }

func (d *destination) isDumped() bool {
	return slices.ContainsFunc(d.from, func(c *docfile.Collection) bool { return c.Dumped })
}

// routeAll finds the destinations of the collections that a source is so far known to have.
func (s *store) routeAll(source *docfile.Source) error {
	for _, c := range source.Collections() {
		d, err := s.route(c)
		if err == nil {
			err = d.checkName()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", source.Name(), err)
		}
		d.listed = true
	}
	return nil
}

// route decides which destination one of the sources' collections goes to.
func (s *store) route(c *docfile.Collection) (*destination, error) {
	if d := s.routes[c]; d != nil {
		return d, nil
	}
	if err := s.checkMerge(c); err != nil {
		return nil, err
	}
	database, name := cmp.Or(s.Database, c.Database, s.DefaultDatabase), cmp.Or(s.Collection, c.Name)
	i := slices.IndexFunc(s.destinations, func(d *destination) bool { return d.database == database && d.name == name })
	if i < 0 {
		i = len(s.destinations)
		s.destinations = append(s.destinations, &destination{database: database, name: name})
	}
	d := s.destinations[i]
	d.from = append(d.from, c)
	d.declared = d.declared || c.Declared
	s.routes[c] = d
	return d, nil
}

// checkMerge refuses a choice of name that would mix up a dump's collections.
func (s *store) checkMerge(c *docfile.Collection) error {
	if !c.Declared {
		return nil
	}
	first := cmp.Or(s.firstDeclared, c)
	s.firstDeclared = first
	const advice = "leave it out, and each keeps its name"
	switch {
	case s.Collection != "" && first.Name != c.Name:
		return fmt.Errorf("-c would merge the collections %q and %q; %s", first.Name, c.Name, advice)
	case s.Database != "" && first.Database != c.Database && first.Database != "" && c.Database != "":
		return fmt.Errorf("-d would merge the databases %q and %q; %s", first.Database, c.Database, advice)
	}
	return nil
}
