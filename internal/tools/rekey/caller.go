package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// A caller makes a request, and watches the state for what comes of it.
type caller struct {
	*server
	plan     *Plan
	request  request
	asked    time.Time
	fencedAt time.Time // when the fence was first seen, if it is up
	told     string

	current *state
	holder  lock          // the lock as it was last seen
	life    time.Duration // what is left of its lease
	heard   time.Time     // when it was last seen to have been renewed
}

func newCaller(client *mongo.Client, plan *Plan, o Options, r request) *caller {
	r.ID = newToken()
	return &caller{server: newServer(client, plan.Database, o), plan: plan, request: r}
}

// look reads the state, after a pause if it has done so before, and returns the plan's run or nil.
func (c *caller) look(ctx context.Context) (*run, error) {
	isFirst := c.current == nil
	if !isFirst {
		if err := sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	err := c.persist(ctx, func() (err error) {
		c.current, err = c.readState(ctx, "")
		return err
	})
	if err != nil {
		return nil, err
	}
	// Only the time between readings that succeed counts. During an election nobody can renew a lock.
	switch held := c.current.Lock; {
	case held == nil:
		c.life = 0
	case isFirst:
		var expiry time.Time
		expiry, err = c.expiry(ctx, held)
		c.holder, c.life = *held, max(time.Until(expiry), c.lease/4)
	case *held != c.holder:
		c.holder, c.life, c.heard = *held, c.lease, time.Now()
	default:
		c.life -= pollInterval
	}
	return c.current.run(c.plan.ID), err
}

func (c *caller) holderIsGone() bool { return c.life <= 0 }

// ask makes the request, or repeats it. If another for a cut-over is open, that one serves.
func (c *caller) ask(ctx context.Context) error {
	if time.Since(c.asked) < repeatInterval {
		return nil
	}
	c.asked = time.Now()
	seen := c.current.Request
	if c.current.isOpen() && seen.Stop == c.request.Stop {
		c.request.ID = seen.ID
	}
	filter := bson.M{"_id": stateID, "request.id": c.request.ID}
	update := bson.M{"$currentDate": bson.M{"request.asked": true}}
	if seen == nil || seen.ID != c.request.ID {
		if c.current.isOpen() && (seen.Taken || seen.Stop) {
			return nil
		}
		filter = bson.M{"_id": stateID, "request.id": bson.M{"$exists": false}}
		if seen != nil {
			filter = bson.M{"_id": stateID, "request.id": seen.ID, "request.taken": seen.Taken}
		}
		update["$set"] = bson.M{
			"request.id": c.request.ID, "request.stop": c.request.Stop, "request.limit": c.request.Limit,
			"request.taken": false, "request.failure": "",
		}
	}
	return c.persist(ctx, func() error {
		_, err := c.modifyState(ctx, filter, update)
		return err
	})
}

// withdraw takes the request back, even after Ctrl-C. It reports false if it is too late for that.
func (c *caller) withdraw(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), defaultLease)
	defer cancel()
	filter := bson.M{"_id": stateID, "request.id": c.request.ID, "request.taken": false}
	doc, err := c.modifyState(ctx, filter, bson.M{"$unset": bson.M{"request": true}})
	return doc != nil, err
}

// stopFollower asks an online apply of a plan to stop, if one is running, and waits until it has.
func stopFollower(ctx context.Context, client *mongo.Client, plan *Plan, o Options) error {
	if o.Exclusive {
		return nil
	}
	c := newCaller(client, plan, o, request{Stop: true})
	for asked := false; ; asked = true {
		r, err := c.look(ctx)
		if err != nil {
			return err
		}
		if r == nil || r.Online == nil || r.Phase.command() != "apply" || c.holderIsGone() {
			if asked {
				_, err = c.withdraw(ctx)
			}
			return err
		}
		if !asked {
			c.notef("asking apply --online to stop, if it is still running")
		}
		if err := c.ask(ctx); err != nil {
			return err
		}
	}
}

// Cutover has the process that runs [ApplyOnline] put the copies in place, and returns when the new ids are live.
// If writers would be fenced for longer than the limit before the swap can begin, that process lifts the fence
// and goes on following. If it has died, Cutover lifts the fence or completes the swap itself.
func Cutover(ctx context.Context, client *mongo.Client, plan *Plan, o Options, limit time.Duration) (Applied, error) {
	o.patience = cmp.Or(o.patience, defaultPatience)
	c := newCaller(client, plan, o, request{Limit: limit})
	r, err := c.look(ctx)
	if err != nil {
		return Applied{}, err
	}
	already := r != nil && r.Phase == applied
	if r, err = c.awaitCutover(ctx, r); err != nil {
		if ctx.Err() != nil {
			err = c.interrupted(ctx, err)
		}
		return Applied{}, err
	}
	result := r.report()
	result.Already = already
	return result, nil
}

func (c *caller) interrupted(ctx context.Context, err error) error {
	if withdrawn, _ := c.withdraw(ctx); withdrawn {
		return fmt.Errorf("%w\nthe cut-over had not begun, and is called off", err)
	}
	return fmt.Errorf("%w\napply --online may have begun the cut-over, and then ends it; run cutover again to see", err)
}

func (c *caller) awaitCutover(ctx context.Context, r *run) (_ *run, err error) {
	for waited := time.Duration(0); err == nil; r, err = c.look(ctx) {
		mine := c.current.Request
		if mine == nil || mine.ID != c.request.ID {
			mine = new(request)
		}
		c.explainWait(r)
		switch {
		case r == nil || r.Online == nil:
			return nil, errors.New("no online rekey of this plan is under way; begin one with apply --online")
		case r.Phase.command() != "apply":
			return nil, r.interrupted()
		case r.Decisions != c.plan.decisions():
			return nil, errors.New("the plan has been edited since apply began; take the edit back")
		case r.Phase == applied && c.holderIsGone(): // The lock is free for finish.
			return r, nil
		case c.holderIsGone() && (r.Phase == copying || r.Phase == following):
			_, err := c.withdraw(ctx)
			return nil, cmp.Or(err, errNotFollowing)
		case c.holderIsGone():
			return c.takeOver(ctx)
		case r.Phase == applied || r.Phase == swapping || r.Phase == verified:
			continue
		case mine.Failure != "":
			return nil, fmt.Errorf("no cut-over: %s\n%s", mine.Failure, stillOld)
		case mine.Taken:
			continue
		case r.Phase == copying:
			return nil, errors.New("the copies have not caught up yet; wait until apply --online prints Ready")
		}
		waited += pollInterval
		if waited > readyWait {
			if withdrawn, err := c.withdraw(ctx); withdrawn || err != nil {
				return nil, cmp.Or(err, errors.New("apply --online is checking its copies again; "+
					"wait until it prints Ready once more"))
			}
		}
		if err := c.ask(ctx); err != nil {
			return nil, err
		}
	}
	return nil, err
}

// explainWait tells why writers are still fenced, once that has lasted beyond the time limit or
// the follower has fallen silent.
func (c *caller) explainWait(r *run) {
	if r == nil || r.Phase != fenced && r.Phase != swapping && r.Phase != verified {
		c.fencedAt = time.Time{}
		return
	}
	if c.fencedAt.IsZero() {
		c.fencedAt = time.Now()
	}
	note := swapIsWaiting
	if r.Phase == fenced {
		note = fenceIsWaiting
	}
	isDue := time.Since(c.fencedAt) > c.request.Limit+2*overtime
	if time.Since(c.heard) > c.lease/4 {
		note, isDue = applyIsSilent, time.Since(c.fencedAt) > c.lease/4
	}
	if isDue && c.told != note {
		c.told = note
		c.notef("%s", note)
	}
}

// takeOver sees to it that a follower that has died leaves no fence behind.
func (c *caller) takeOver(ctx context.Context) (r *run, err error) {
	if _, err := c.withdraw(ctx); err != nil {
		return nil, err
	}
	err = withSession(ctx, c.client, c.plan, c.Options, func(s *session) error {
		r = s.run
		if r == nil || r.Online == nil {
			return errors.New("the rekey has been undone")
		}
		if err := s.recoverCutover(ctx); err != nil {
			return fmt.Errorf("%w\n%s", err, r.wayOut())
		}
		if r.Phase != applied {
			return errNotFollowing
		}
		return nil
	})
	return r, err
}
