// Package mongoerr holds the errors that reach a client, with MongoDB's codes.
package mongoerr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// An Error is a refusal that a client receives. Its message may quote the
// client's values, so it never goes in a log.
type Error struct {
	Code    Code
	Message string
	Details rawbson.Doc // more fields for the reply, such as keyPattern; may be nil
}

func (e *Error) Error() string { return e.Message }

// New returns an [*Error] with a message formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported refuses, by name, something that MongoDB has and dozen lacks.
func Unsupported(format string, args ...any) error {
	return New(NotImplemented, "dozen does not support %s", fmt.Sprintf(format, args...))
}

// From returns the Error in err's chain, or else describes err as an InternalError.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: InternalError, Message: err.Error()}
}

// Is reports whether err is an Error with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// Received reports whether err is a driver's error for a reply with any of the given codes.
func Received(err error, codes ...Code) bool {
	var reply interface{ HasErrorCode(code int) bool }
	return errors.As(err, &reply) && slices.ContainsFunc(codes, func(c Code) bool { return reply.HasErrorCode(int(c)) })
}

// During puts what was being done before err's message, as mongod does.
func During(step string, err error) error {
	e := *From(err)
	e.Message = step + " :: caused by :: " + e.Message
	return &e
}

// Duplicate returns E11000 for a key that an index already holds. The pattern
// is the index's, and key has the same names with the values that collided.
func Duplicate(namespace, index string, pattern, key rawbson.Doc) error {
	var details rawbson.Builder
	details.Document("keyPattern", pattern)
	details.Document("keyValue", key)
	return &Error{
		Code:    DuplicateKey,
		Message: fmt.Sprintf("E11000 duplicate key error collection: %s index: %s dup key: %s", namespace, index, key),
		Details: details.Doc(),
	}
}

// EndsBatch reports whether err, which one write of a batch met, is not its fault, so that no other can follow.
func EndsBatch(err error) bool {
	switch From(err).Code {
	case InternalError, OutOfDiskSpace, Interrupted, MaxTimeMSExpired, WriteConflict, TransactionTooLargeForCache:
		return true
	}
	return false
}
