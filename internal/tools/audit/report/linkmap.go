package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/tools/lib/console"
)

// A linkMap shows where each collection's ids have spread. One graph of hundreds of collections could not
// be read, so it is a tree for each family: all that a rekey of the family's leader would touch.
type linkMap struct {
	Trees    []*tree // those with personal ids first, then those with faults, then the largest
	Folded   []*tree // sound ones, when there are too many to show at once
	Unlinked []node
}

// A tree is a collection and the places that hold its ids.
type tree struct {
	Root                               node
	Followers, Detached, Broken, Sound []node

	holders, databases map[string]bool
}

// A node is a collection, with the place in it that holds the ids of a tree.
type node struct {
	Name, Place, Fault string
	Reach              string // of a root
	Anchor             string // of its section, if the report has one
	Personal           bool   // its own ids are
}

type branch struct {
	Label, Class string
	Nodes        []node
}

// mostNodes is how many nodes of a branch are shown at once. More would push the other trees out of sight.
const mostNodes = 80

// Shown returns the nodes that are seen at once.
func (b branch) Shown() []node { return b.Nodes[:min(len(b.Nodes), mostNodes)] }

// Folded returns the other nodes.
func (b branch) Folded() []node { return b.Nodes[len(b.Shown()):] }

// words cuts a name after its underscores and dots, where a line may break.
func words(name string) (pieces []string) {
	for name != "" {
		end := strings.IndexAny(name[1:], "_.") + 2
		if end == 1 {
			end = len(name)
		}
		pieces, name = append(pieces, name[:end]), name[end:]
	}
	return pieces
}

// Branches returns those that have a node.
func (t *tree) Branches() []branch {
	return slices.DeleteFunc([]branch{
		{"share the id", "family", t.Followers}, {"no longer share it", "broken", t.Detached},
		{"broken references", "broken", t.Broken}, {"refer to it", "sound", t.Sound},
	}, func(b branch) bool { return len(b.Nodes) == 0 })
}

// reach says how far the ids have spread.
func (t *tree) reach() string {
	reach := "held in " + console.Count(len(t.holders), "collection")
	if len(t.databases) > 1 {
		reach += " of " + console.Count(len(t.databases), "database")
	}
	return reach
}

// IsWide reports whether the tree needs the width of the page.
func (t *tree) IsWide() bool { return len(t.Followers)+len(t.Detached)+len(t.Broken)+len(t.Sound) > 4 }

func (t *tree) urgency() (n int) {
	if t.Root.Personal {
		n += 2
	}
	if len(t.Broken)+len(t.Detached) > 0 {
		n++
	}
	return n
}

// A place names a collection.
type place struct{ database, name string }

// mapper builds a linkMap.
type mapper struct {
	collections []Collection
	index       map[place]int
	qualified   bool // the report has several databases
	trees       []*tree
	byRoot      map[place]*tree
	linked      map[place]bool
}

func (r *Report) linkMap() linkMap {
	m := mapper{
		collections: r.Collections, index: map[place]int{}, qualified: len(r.databases()) > 1,
		byRoot: map[place]*tree{}, linked: map[place]bool{},
	}
	for i, c := range r.Collections {
		m.index[c.place()] = i
	}
	for _, c := range r.Collections {
		m.add(c)
	}
	for _, t := range m.trees {
		t.Root.Reach = t.reach()
	}
	slices.SortStableFunc(m.trees, func(a, b *tree) int {
		return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), cmp.Compare(len(b.holders), len(a.holders)))
	})
	const alwaysShown = 12
	shown := min(len(m.trees), alwaysShown)
	for shown < len(m.trees) && m.trees[shown].urgency() > 0 {
		shown++
	}
	result := linkMap{Trees: m.trees[:shown], Folded: m.trees[shown:]}
	for _, c := range r.Collections {
		if !m.linked[c.place()] {
			result.Unlinked = append(result.Unlinked, m.node(c.place(), ""))
		}
	}
	return result
}

func (c Collection) place() place { return place{c.Database, c.Name} }

// resolve returns the place of a collection that c names. A loose file is in whichever database a DBRef says.
func (m *mapper) resolve(c Collection, database, name string) place {
	p := place{cmp.Or(database, c.Database), name}
	if _, known := m.index[p]; !known {
		if _, isLoose := m.index[place{"", name}]; isLoose {
			p.database = ""
		}
	}
	return p
}

// add puts a collection into each tree whose ids it holds.
func (m *mapper) add(c Collection) {
	if c.Follows != "" {
		t, n := m.join(c, m.resolve(c, c.FollowsDatabase, c.Follows))
		n.Place = "_id"
		t.Followers = append(t.Followers, n)
	}
	for _, f := range c.Findings {
		if f.Followed != "" {
			t, n := m.join(c, m.resolve(c, f.FollowedDatabase, f.Followed))
			n.Place, n.Fault = "_id", humanize.Comma(f.Count)+" detached"
			t.Detached = append(t.Detached, n)
		}
	}
	for _, r := range c.References {
		target := m.resolve(c, r.TargetDatabase, r.Target)
		t, n := m.join(c, target)
		t.Root.Personal = t.Root.Personal || r.Personal
		n.Place = r.Place()
		if m.leader(target) != target {
			n.Place += " → " + r.QualifiedTarget()
		}
		if broken := r.WrongType + r.Dangling; broken > 0 {
			n.Fault = humanize.Comma(broken) + " broken"
			t.Broken = append(t.Broken, n)
		} else {
			t.Sound = append(t.Sound, n)
		}
	}
}

// join counts c among those that hold the ids of target. It returns the tree of those ids, and a node for c.
func (m *mapper) join(c Collection, target place) (*tree, node) {
	root := m.leader(target)
	t := m.byRoot[root]
	if t == nil {
		t = &tree{Root: m.node(root, ""), holders: map[string]bool{}, databases: map[string]bool{}}
		m.byRoot[root] = t
		m.trees = append(m.trees, t)
	}
	for _, p := range [...]place{root, c.place()} {
		m.linked[p], t.holders[Qualified(p.database, p.name)], t.databases[p.database] = true, true, true
	}
	return t, m.node(c.place(), root.database)
}

// leader returns the collection at the head of a family.
func (m *mapper) leader(p place) place {
	for range m.collections { // No chain is longer.
		i, known := m.index[p]
		if !known || m.collections[i].Follows == "" {
			break
		}
		c := m.collections[i]
		p = m.resolve(c, c.FollowsDatabase, c.Follows)
	}
	return p
}

// node names a collection with its database, unless that goes without saying.
func (m *mapper) node(p place, within string) node {
	n := node{Name: p.name}
	if m.qualified && p.database != within {
		n.Name = Qualified(p.database, p.name)
	}
	if i, known := m.index[p]; known {
		n.Anchor, n.Personal = fmt.Sprint("c", i), m.collections[i].isPersonal()
	}
	return n
}

// isPersonal reports whether the collection has a finding of personal ids, the only one with kinds.
func (c Collection) isPersonal() bool {
	return slices.ContainsFunc(c.Findings, func(f Finding) bool { return len(f.Kinds) > 0 })
}
