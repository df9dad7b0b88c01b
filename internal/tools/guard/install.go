package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// rollbackTime limits the putting back of validators, which goes on after an interrupt.
const rollbackTime = 30 * time.Second

// A change gives a collection another validator. Nil is none.
type change struct {
	collection    string
	before, after rawbson.Doc
}

// validatorFor returns the validator that a collection is to have. A place that was guarded before stays so,
// even if it holds no id now, unless the request leaves it.
func (g *Guard) validatorFor(c catalog.Collection) rawbson.Doc {
	missing := g.guarded(c.Name)
	validator := mapClauses(validatorOf(c), func(clause rawbson.Doc, owner, spelling string) rawbson.Doc {
		if owner != g.request.Collection {
			return clause
		}
		if i := slices.IndexFunc(missing, func(p *place) bool { return p.String() == spelling }); i >= 0 {
			clause = missing[i].clause
			missing = slices.Delete(missing, i, i+1)
			return clause
		}
		installed, _ := parsePlace(spelling, []string{c.Name})
		if slices.ContainsFunc(g.request.Leave, (&place{Place: installed}).isNamedBy) {
			return nil
		}
		return clause
	})
	for _, p := range missing {
		validator = withClause(validator, p.clause)
	}
	return validator
}

// changesTo returns what it takes to give the collections the validators that a function returns.
func changesTo(listed catalog.List, validator func(catalog.Collection) rawbson.Doc) (changes []change) {
	for _, c := range listed {
		if before, after := validatorOf(c), validator(c); !bytes.Equal(before, after) {
			changes = append(changes, change{c.Name, before, after})
		}
	}
	return changes
}

// Install puts the guard beside the validators that are there, and returns the collections that it changed.
// If it fails, it puts back what it has changed. After a kill, it can be run again.
func (g *Guard) Install(ctx context.Context) (changed []string, err error) {
	// The search may have taken long, and a validator that was set meanwhile must not be overwritten.
	if g.listed, err = list(ctx, g.db); err != nil {
		return nil, err
	}
	if err := errors.Join(checkNoRekey(g.listed), g.Obstacles()); err != nil {
		return nil, fmt.Errorf("%w\nnothing was changed", err)
	}
	changes := changesTo(g.listed, g.validatorFor)
	for i, c := range changes {
		if err := setValidator(ctx, g.db, c.collection, c.after); err != nil {
			return nil, g.rollBack(ctx, changes[:i+1], err)
		}
		changed = append(changed, c.collection)
	}
	if len(changes) == 0 {
		return nil, nil
	}
	// A document that was written since the first check, and that fails, could never be updated.
	for _, p := range g.places {
		p.looser = nil
	}
	if err := errors.Join(g.judge(ctx), g.Obstacles()); err != nil {
		return nil, g.rollBack(ctx, changes, err)
	}
	return changed, nil
}

// rollBack undoes those of some changes that have happened, and returns the cause with the outcome.
func (g *Guard) rollBack(ctx context.Context, changes []change, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTime)
	defer cancel()
	listed, err := list(ctx, g.db)
	for _, c := range changes {
		if now, ok := listed.Get(c.collection); ok && bytes.Equal(validatorOf(now), c.after) {
			err = errors.Join(err, setValidator(ctx, g.db, c.collection, c.before))
		}
	}
	if err != nil {
		return fmt.Errorf("%w\na part of the guard may be installed; run --apply again, or --remove: %w", cause, err)
	}
	return fmt.Errorf("%w\nthe validators are as they were", cause)
}

// Remove takes the guard of a collection off every collection of its database, and returns those that had it.
// The collection itself may be gone. After a failure, it can be run again.
func Remove(ctx context.Context, client *mongo.Client, database, collection string) (changed []string, err error) {
	db := onPrimary(client, database)
	listed, err := list(ctx, db)
	if err != nil {
		return nil, err
	}
	for _, c := range listed {
		if bytes.Equal(validatorOf(c), fence.Closed().Validator) {
			return nil, fmt.Errorf("a rekey is cutting %q over, and has put its validator aside; try again after that",
				c.Name)
		}
	}
	without := func(c catalog.Collection) rawbson.Doc {
		return mapClauses(validatorOf(c), func(clause rawbson.Doc, owner, _ string) rawbson.Doc {
			if owner == collection && takesValidator(c) {
				return nil
			}
			return clause
		})
	}
	for _, c := range changesTo(listed, without) {
		if err := setValidator(ctx, db, c.collection, c.after); err != nil {
			return changed, err
		}
		changed = append(changed, c.collection)
	}
	return changed, nil
}

// collMod returns the command that sets a validator. The level and the action stay as they are.
func collMod(collection string, validator rawbson.Doc) bson.D {
	if validator == nil {
		validator = rawbson.Empty()
	}
	return bson.D{{Key: "collMod", Value: collection}, {Key: "validator", Value: bson.Raw(validator)}}
}

func setValidator(ctx context.Context, db *mongo.Database, collection string, validator rawbson.Doc) error {
	cmd := append(collMod(collection, validator), bson.E{Key: "writeConcern", Value: doc("w", "majority")})
	if err := target.Retry(ctx, func() error { return db.RunCommand(ctx, cmd).Err() }); err != nil {
		return fmt.Errorf("set the validator of %q: %w", collection, err)
	}
	return nil
}

// checkEnforced refuses a collection whose validator refuses nothing. To change that would also enforce
// the validator that is there.
func checkEnforced(c catalog.Collection) error {
	rules, _ := fence.Split(c.Options)
	setting := ""
	switch {
	case rules.Level == "off":
		setting = `validationLevel "off"`
	case rules.Action == "warn":
		setting = `validationAction "warn"`
	default:
		return nil
	}
	return fmt.Errorf("%q has the %s, under which a guard would refuse nothing; change that with collMod, "+
		"which also enforces the validator that is there", c.Name, setting)
}

// checkNoRekey refuses a database with a rekey that could yet be undone: after a collMod, it no longer could.
func checkNoRekey(listed catalog.List) error {
	for _, c := range listed {
		if rest, ok := strings.CutPrefix(c.Name, catalog.RekeyPrefix); ok && strings.Contains(rest, ".") {
			return errors.New("a rekey has begun in this database; finish or undo it first")
		}
	}
	return nil
}
