package target

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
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

// The first pattern runs to the last @ of the word, since people leave @ and /
// unescaped in passwords and the error that says so quotes the URI.
var secrets = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)([a-z]://[^\s:/]*:)\S*(@)`),
		regexp.MustCompile(`(?i)([?&](?:\w*password|authMechanismProperties)=)[^&\s"']*()`),
	}
})

// MaskPasswords hides the passwords of the URIs in text.
func MaskPasswords(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	for _, secret := range secrets() {
		text = secret.ReplaceAllString(text, "${1}***${2}")
	}
	return text
}

// maskURI is for text that is one URI, whose password may then have spaces.
func maskURI(uri string) string {
	return MaskPasswords(strings.Join(strings.Fields(uri), "%20"))
}

// withoutPassword guards against the driver's errors about a malformed URI, which
// quote the part that they could not read.
func withoutPassword(err error, uri string) error {
	if strings.Contains(maskURI(uri), "***") && strings.HasPrefix(err.Error(), "error parsing uri") {
		return errors.New("the URI is malformed; " +
			"in a password, write % : / ? # [ ] @ as %25 %3A %2F %3F %23 %5B %5D %40")
	}
	return err
}
