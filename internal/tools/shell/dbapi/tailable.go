package dbapi

import (
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A tailable cursor stays open at the end of a capped collection. As in mongosh, only next
// and hasNext wait for more. The other methods stop at the documents that are there now.

func tailableOptions() []method[*cursor] {
	return []method[*cursor]{
		{"tailable(options)", "stay open at the end of a capped collection", func(c *cursor, in call) any {
			awaitData := rawbson.Bool(inside(in.value(0)).Get("awaitData").Truthy())
			return c.set("tailable", rawbson.Bool(true)).set("awaitData", awaitData)
		}},
		{"maxAwaitTimeMS(ms)", "how long the server waits for more, with awaitData", func(c *cursor, in call) any {
			c.maxAwait = time.Duration(integer(in.api.codec.Encode(in.required(0)))) * time.Millisecond
			return c
		}},
		{"addOption(flag)", "", (*cursor).addOption},
		{"disableBlockWarnings()", "", func(c *cursor, _ call) any { return c }},
	}
}

// addOption sets an option by its bit in the old wire protocol.
func (c *cursor) addOption(in call) any {
	bit := integer(in.api.codec.Encode(in.required(0)))
	name, known := map[int]string{
		2: "tailable", 8: "oplogReplay", 16: "noCursorTimeout", 32: "awaitData", 128: "allowPartialResults",
	}[bit]
	if !known {
		panic(in.api.realm.InvalidInput("Unknown option flag number: %d.", bit))
	}
	return c.set(name, rawbson.Bool(true))
}

// advance moves the driver's cursor to a document, and closes c if there will be no more.
func (c *cursor) advance() bool {
	next, tails := c.open.Next, c.command.Get("tailable").Truthy()
	if tails {
		next = c.open.TryNext
	}
	if next(c.db.api.realm.Context) {
		return true
	}
	c.db.api.check(c.open.Err())
	if !tails || c.open.ID() == 0 {
		c.close()
	}
	return false
}

// wait reports whether there is a document, and is false only once the cursor has ended.
func (c *cursor) wait() bool {
	const pause = 20 * time.Millisecond // Without awaitData the server answers at once.
	for c.peek() == nil && !c.closed {
		if !c.command.Get("awaitData").Truthy() {
			time.Sleep(pause)
		}
	}
	return c.peeked != nil
}
