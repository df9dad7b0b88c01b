package rekey

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// errCut is a timeout, since after any other failure the driver would wait for
// the server to come back.
var errCut = os.ErrDeadlineExceeded

// A line is a client's way to the server, which can be cut for good.
type line struct {
	client    *mongo.Client
	isCut     atomic.Bool
	loseReply atomic.Bool // cut it when the server has done the next command
}

// newLine connects, and calls before with the name of each command about to be sent.
func (f *fixture) newLine(before func(l *line, name string)) *line {
	return f.newCommandLine(func(l *line, name string, _ rawbson.Doc) { before(l, name) })
}

func (f *fixture) newCommandLine(before func(l *line, name string, cmd rawbson.Doc)) *line {
	l := new(line)
	started := func(_ context.Context, e *event.CommandStartedEvent) {
		before(l, e.CommandName, rawbson.Doc(e.Command))
	}
	l.client = f.connect(options.Client().SetDialer(l).SetServerMonitoringMode(options.ServerMonitoringModePoll).
		SetMonitor(&event.CommandMonitor{Started: started}))
	return l
}

func (l *line) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return lineConn{conn, l}, nil
}

type lineConn struct {
	net.Conn
	line *line
}

func (c lineConn) Write(p []byte) (int, error) {
	if handshake := bytes.Contains(p, []byte("helloOk")); c.line.isCut.Load() && !handshake {
		return 0, errCut
	}
	return c.Conn.Write(p)
}

func (c lineConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.line.loseReply.Swap(false) {
		c.line.isCut.Store(true)
		return 0, errCut
	}
	return n, err
}

// die runs a step whose process dies when the server has done its nth command.
// It reports false if the step has fewer commands.
func (f *fixture) die(s step, plan *Plan, n int) bool {
	f.Helper()
	l := f.newLine(func(l *line, _ string) {
		n--
		l.loseReply.Store(n == 0)
	})
	err := s(f.Context(), l.client, plan, alone)
	if l.isCut.Load() != (err != nil) {
		f.Fatalf("died: %t, but the error is %v", l.isCut.Load(), err)
	}
	return err != nil
}

// dieBefore runs a step whose process dies as it is about to send its nth command of a name.
func (f *fixture) dieBefore(s step, plan *Plan, name string, n int) {
	f.Helper()
	l := f.newLine(func(l *line, sending string) {
		if sending == name {
			n--
			if n == 0 {
				l.isCut.Store(true)
			}
		}
	})
	f.wantError(s(f.Context(), l.client, plan, alone), name)
	f.do(`{update: "_rekey.state", updates: [{q: {}, u: {$unset: {lock: 1}}}]}`) // so that snapshots can be compared
}

// storedMapping returns the pairs of the plan's mapping, or nil if it is not whole yet.
func (f *fixture) storedMapping(plan *Plan) []string {
	current, err := f.readState(f.Context(), "")
	f.must(err)
	var pairs []string
	if r := current.run(plan.ID); r != nil && r.Mapping != "" {
		f.must(f.scanMapping(f.Context(), r, func(p links.Pair) error {
			pairs = append(pairs, rawbson.Doc(p).String())
			return nil
		}))
	}
	return pairs
}

// testCrashes kills each step after each of its commands (or each stride-th),
// goes on, and compares with a run that was not disturbed.
func testCrashes(t *testing.T, uri string, stride int) {
	calm := newFixture(t, uri)
	plan := calm.shop()
	before := calm.everything()
	calm.steps(plan, apply)
	after, collections := calm.outcome(plan), len(calm.everything())

	for name, survives := range map[string]func(f *fixture, plan *Plan, n int) bool{
		"apply, then apply": func(f *fixture, plan *Plan, n int) bool {
			died := f.die(apply, plan, n)
			mapping := f.storedMapping(plan)
			f.steps(plan, apply)
			f.same(f.outcome(plan), after)
			if mapping != nil {
				f.same(f.storedMapping(plan), mapping)
			}
			if left := f.everything(); len(left) != collections {
				f.Fatalf("something is left over:\n%s", strings.Join(left, "\n"))
			}
			return died
		},
		"apply, then undo": func(f *fixture, plan *Plan, n int) bool {
			died := f.die(apply, plan, n)
			f.steps(plan, undo)
			f.same(f.everything(), before)
			return died
		},
		"undo, then undo": func(f *fixture, plan *Plan, n int) bool {
			f.steps(plan, apply)
			died := f.die(undo, plan, n)
			f.steps(plan, undo)
			f.same(f.everything(), before)
			return died
		},
		"finish, then finish": func(f *fixture, plan *Plan, n int) bool {
			f.steps(plan, apply)
			want := slices.DeleteFunc(f.everything(), func(line string) bool {
				return strings.HasPrefix(line, catalog.RekeyPrefix)
			})
			died := f.die(finish, plan, n)
			f.steps(plan, finish)
			f.same(f.everything(), want)
			return died
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := 1 + int(time.Now().Unix())%stride
			for died := true; died; n += stride {
				died = false
				t.Run(fmt.Sprint("command ", n), func(t *testing.T) {
					f := newFixture(t, uri)
					died = survives(f, f.shop(), n)
				})
			}
			if n < 10 {
				t.Errorf("only %d commands were tried", n)
			}
		})
	}
}
