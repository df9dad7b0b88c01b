package wire

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/command"
)

// An exchange is the state that both kinds of connection have.
type exchange struct {
	client  *command.Connection
	message message
	in, out []byte
}

// handshakeSize bounds a message from a client that has not authenticated.
const handshakeSize = 1 << 20

func (x *exchange) sizeLimit() int {
	if x.client.Admitted() {
		return command.MaxMessageSize
	}
	return handshakeSize
}

// answer runs the message that was parsed with the given error, and leaves its reply, if any, in x.out.
// It reports whether the connection can go on.
func (x *exchange) answer(parseErr error) bool {
	m := &x.message
	err := parseErr
	if err == nil {
		x.out = endReply(x.client.Run(m.Request, m.startReply(x.out)))
		if len(x.out) > command.MaxMessageSize {
			err = mongoerr.New(mongoerr.BSONObjectTooLarge,
				"the reply has %d bytes; the limit is %d", len(x.out), command.MaxMessageSize)
		}
	}
	if err != nil {
		x.out = endReply(command.AppendError(m.startReply(x.out), err))
	}
	if m.silent {
		x.out = x.out[:0]
	}
	m.Request = command.Request{}
	return !mongoerr.Is(parseErr, mongoerr.ProtocolError)
}
