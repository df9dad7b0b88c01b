// Package objectid makes, parses, stores and dates MongoDB ObjectIds, using only
// the standard library.
//
// Call [New] for an id, [Parse] to read one, and [ID.Time] to date it. [Min]
// and [Max] turn times into bounds for a range query. An [ID] is a small
// comparable value that works as it is with encoding/json, database/sql, flag,
// log/slog and version 2 of the official MongoDB driver.
//
// # Layout
//
//	  0   1   2   3   4   5   6   7   8   9  10  11
//	+---------------+-------------------+-----------+
//	|    seconds    |      random       |  counter  |  current
//	+---------------+-----------+-------+-----------+
//	|    seconds    |  machine  |process|  counter  |  legacy, until 2018
//	+---------------+-----------+-------+-----------+
//
// The numbers are big-endian. Seconds count from the start of 1970 and are
// unsigned, so they last until 2106-02-07T06:28:15Z. The random value and the
// counter's start are drawn once per process.
//
// # Uniqueness and order
//
// When the counter wraps it carries into the random value, so a process never
// repeats an id, at any rate. That is this package's one departure from the
// ObjectId specification. [Generator] states the guarantees in full.
//
// An id is not a secret: it tells when it was made, and gives away its neighbours.
package objectid
