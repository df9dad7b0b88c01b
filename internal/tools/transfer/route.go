package transfer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/tools/lib/docfile"
)

// routes decide which destination each of the sources' collections goes to.
type routes struct {
	*Import
	all           []*destination
	known         map[*docfile.Collection]*destination
	firstDeclared *docfile.Collection // the first that a dump or script names
}

// add routes the collections that a source is so far known to have.
func (r *routes) add(source *docfile.Source) error {
	for _, c := range source.Collections() {
		d, err := r.find(c)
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

func (r *routes) find(c *docfile.Collection) (*destination, error) {
	if d := r.known[c]; d != nil {
		return d, nil
	}
	if err := r.checkMerge(c); err != nil {
		return nil, err
	}
	database, name := cmp.Or(r.Database, c.Database, r.DefaultDatabase), cmp.Or(r.Collection, c.Name)
	i := slices.IndexFunc(r.all, func(d *destination) bool { return d.database == database && d.name == name })
	if i < 0 {
		i = len(r.all)
		r.all = append(r.all, &destination{database: database, name: name})
	}
	d := r.all[i]
	d.from = append(d.from, c)
	d.declared = d.declared || c.Declared
	r.known[c] = d
	return d, nil
}

// checkMerge refuses a choice of name that would mix up a dump's collections.
func (r *routes) checkMerge(c *docfile.Collection) error {
	if !c.Declared {
		return nil
	}
	first := cmp.Or(r.firstDeclared, c)
	r.firstDeclared = first
	const advice = "leave it out, and each keeps its name"
	switch {
	case r.Collection != "" && first.Name != c.Name:
		return fmt.Errorf("-c would merge the collections %q and %q; %s", first.Name, c.Name, advice)
	case r.Database != "" && first.Database != c.Database && first.Database != "" && c.Database != "":
		return fmt.Errorf("-d would merge the databases %q and %q; %s", first.Database, c.Database, advice)
	}
	return nil
}
