package target

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
)

// uri returns the options in the location. A directory has none, and a malformed URI is reported by dial.
func (t *Target) uri() *connstring.ConnString {
	if t.parsed == nil {
		parsed, _ := connstring.Parse(t.location)
		t.parsed = cmp.Or(parsed, new(connstring.ConnString))
	}
	return t.parsed
}

// WriteConcern returns the write concern that the URI asks for, or nil.
// The driver does not add it to a command that is sent with RunCommand.
func (t *Target) WriteConcern() bson.D {
	uri := t.uri()
	var concern bson.D
	if uri.WString != "" {
		concern = append(concern, bson.E{Key: "w", Value: uri.WString})
	} else if uri.WNumberSet {
		concern = append(concern, bson.E{Key: "w", Value: uri.WNumber})
	}
	if uri.JSet {
		concern = append(concern, bson.E{Key: "j", Value: uri.J})
	}
	if millis, _ := writeTimeout(uri); millis > 0 { // A malformed one stops the connection.
		concern = append(concern, bson.E{Key: "wtimeout", Value: millis})
	}
	return concern
}

// WriteTimeout returns how long the URI lets a write wait for other members, or 0 for no limit.
func (t *Target) WriteTimeout() time.Duration {
	millis, _ := writeTimeout(t.uri()) // A malformed one stops the connection.
	return time.Duration(millis) * time.Millisecond
}

// writeTimeout returns the URI's wtimeoutMS, which the driver ignores, or 0 if it has none.
func writeTimeout(uri *connstring.ConnString) (int32, error) {
	values := uri.Options["wtimeoutms"]
	if len(values) == 0 {
		return 0, nil
	}
	text := values[len(values)-1]
	millis, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("wtimeoutMS is %q; want a number of milliseconds", text)
	}
	return int32(millis), nil
}

// RetriesWrites reports whether a write may be sent again after an election or a network error.
func (t *Target) RetriesWrites() bool {
	return t.IsURI() && (t.uri().RetryWrites || !t.uri().RetryWritesSet)
}

// readConcern returns the URI's read concern, which has no level if that is left to the server.
// Levels above majority become majority: a snapshot expires after five minutes and cannot be
// counted, and a linearizable read promises no more when it returns several documents.
func (t *Target) readConcern() *readconcern.ReadConcern {
	level := t.uri().ReadConcernLevel
	if level == "snapshot" || level == "linearizable" {
		return readconcern.Majority()
	}
	return &readconcern.ReadConcern{Level: level}
}
