package rekey

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// A Source identifies the collection that a plan was made for. A finished rekey leaves no record in the
// database, but its swap gives the collection another UUID and other ids. So the plan no longer fits.
type Source struct {
	Database string `json:"database"`
	UUID     string `json:"uuid"`
	// IDs is a digest of all the ids. It lets a restored copy, which has a UUID of its own, be recognised.
	IDs uint64 `json:"ids,string"`
}

// An idDigest sums a salted hash of each id, and so does not depend on their order.
type idDigest struct {
	salt   string
	sum    uint64
	buffer []byte
}

func (d *idDigest) add(id rawbson.Value) {
	d.buffer = sortkey.Append(append(d.buffer[:0], d.salt...), id)
	hash := sha256.Sum256(d.buffer)
	d.sum += binary.BigEndian.Uint64(hash[:])
}

// isFor reports whether a collection, as it is now, is the one that the plan was made for.
func (p *Plan) isFor(now Source, ids IDCounts) bool {
	switch {
	case p.IDs.Changed() == 0: // It only repairs references, and so may not have swapped the collection.
		return ids.Changed() == 0
	case p.Version == firstPlanVersion: // It has no source, so the sign is that ids of the new type have come.
		return 2*(ids.Kept-p.IDs.Kept) < p.IDs.Changed()
	}
	return now.UUID == p.Source.UUID && now.UUID != "" || now.IDs == p.Source.IDs
}

// checkDatabase refuses a plan that was moved to another database while it names further ones.
// It would give the references in those the ids of a mere copy.
func (p *Plan) checkDatabase() error {
	reachesOut := slices.ContainsFunc(p.Fields, func(f Field) bool { return f.Database != "" && f.rewrites() })
	if reachesOut && p.Source.Database != p.Database {
		return errors.New(`the plan's "database" has been changed, but it also rewrites other databases; ` +
			"plan again for this one")
	}
	return nil
}
