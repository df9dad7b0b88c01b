package rekey

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/links"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

// A ShardKey is a plan's entry for a sharded collection that it may replace.
type ShardKey struct {
	Database   string `json:"database,omitempty"` // unless it is the plan's
	Collection string `json:"collection"`
	Key        string `json:"key"`
	// Ascending says that the key begins with the new ObjectIds, so that the newest all go to one shard.
	Ascending bool `json:"ascending"`
	// Hash gives the new collection a key whose first field is hashed. It is a person's choice.
	Hash bool `json:"hash"`

	// These are known only while planning.
	layout  *shard.Layout
	rezoned bool // zones that are bound by old ids get new bounds
}

func (k ShardKey) namespace() namespace {
	return namespace{Database: k.Database, Collection: k.Collection}
}

func (p *Plan) shardKey(ns namespace) *ShardKey {
	if i := slices.IndexFunc(p.ShardKeys, func(k ShardKey) bool { return k.namespace() == ns }); i >= 0 {
		return &p.ShardKeys[i]
	}
	return nil
}

func (p *Plan) hashes(ns namespace) bool {
	key := p.shardKey(ns)
	return key != nil && key.Hash
}

// shardKeys fills in the plan's entries, and hashes the keys of the collections named.
func (s *survey) shardKeys(ctx context.Context, hash []string) error {
	p := s.plan
	for _, ns := range p.mayTouch() {
		if c, _ := s.listing.get(ns); whyIrreplaceable(c) != "" {
			continue
		}
		layout, err := s.layoutOf(ctx, ns)
		if err != nil {
			return err
		}
		if layout == nil {
			continue
		}
		first := layout.Fields()[0]
		p.ShardKeys = append(p.ShardKeys, ShardKey{
			Database: ns.Database, Collection: ns.Collection, Key: rawbson.Doc(layout.Key).String(), layout: layout,
			Ascending: p.To == ToObjectID && first != layout.HashedField() && p.mayRewrite(ns, first),
			Hash:      slices.Contains(hash, qualifiedName(ns)),
		})
		if p.hashes(ns) && layout.HashedField() != "" {
			return fmt.Errorf("--hash-shard-key %q: its key has a hashed field already", qualifiedName(ns))
		}
	}
	for _, name := range hash {
		if !slices.ContainsFunc(p.ShardKeys, func(k ShardKey) bool { return qualifiedName(k.namespace()) == name }) {
			return fmt.Errorf("--hash-shard-key %q: that is not a sharded collection that the plan changes", name)
		}
	}
	return nil
}

// mayTouch returns the collections that the plan rewrites, or has yet to decide about.
func (p *Plan) mayTouch() []namespace {
	names := p.collections()
	for _, f := range p.Undecided() {
		if !slices.Contains(names, f.namespace()) {
			names = append(names, f.namespace())
		}
	}
	return names
}

// mayRewrite reports whether the plan changes the values at a path of a shard key, or has yet to decide.
func (p *Plan) mayRewrite(ns namespace, path string) bool {
	return p.changesPath(ns, path, func(f Field) bool { return f.Rewrite == nil || f.rewrites() })
}

func (p *Plan) changesPath(ns namespace, path string, counts func(Field) bool) bool {
	names := strings.Split(path, ".")
	if ns == p.target() && names[0] == "_id" {
		return p.IDs.Changed() > 0
	}
	return slices.ContainsFunc(p.Fields, func(f Field) bool {
		if f.namespace() != ns || !counts(f) {
			return false
		}
		segments := links.Segments(f.Path)
		for i := range min(len(segments), len(names)) {
			if !segments[i].IsKey && segments[i].Name != names[i] {
				return false
			}
		}
		return true
	})
}

// canBeUnique reports whether a collection can have a unique index on a field. In a sharded one, a unique
// index must begin with the shard key.
func canBeUnique(layout *shard.Layout, path string) bool {
	return layout == nil || slices.Equal(layout.Fields(), []string{path})
}

// remarks tells a person what becomes of a shard key.
func (k ShardKey) remarks() []string {
	name := qualifiedName(k.namespace())
	remarks := []string{fmt.Sprintf("%s: %s stays", name, k.Key)}
	if k.Hash {
		remarks[0] = fmt.Sprintf("%s: %s becomes %s", name, k.Key, rawbson.Doc(k.layout.Hashed().Key))
	}
	if k.rezoned {
		remarks = append(remarks, "  Its zones get new bounds, which hold the same documents.")
	}
	switch {
	case !k.Ascending || k.Hash:
		return remarks
	case strings.HasPrefix(k.layout.Fields()[0]+".", "_id."):
		remarks = append(remarks, "  WARNING: ObjectIds ascend, so every insert will go to one shard.")
	default:
		remarks = append(remarks, "  WARNING: ObjectIds ascend, so every insert for a new id will go to one shard.")
	}
	if k.layout.HashedField() == "" && k.layout.ZoneBoundBy(k.layout.Fields()[0]) == "" {
		remarks = append(remarks, "  For a hashed key, plan with --hash-shard-key "+console.ShellWord(name))
	}
	return remarks
}
