package wire

import (
	"github.com/dozen/dozen/internal/engine/command"
	"github.com/dozen/dozen/internal/mongoerr"
)

// An exchange is the state that both kinds of connection have.
type exchange struct {
	session *command.Session
	message message
	in, out []byte
}

// handshakeSize bounds a message from a client that has not authenticated.
const handshakeSize = 1 << 20

func (x *exchange) sizeLimit() int {
	if x.session.Admitted() {
		return command.MaxMessageSize
	}
	return handshakeSize
}

// answer runs the message that was parsed with the given error, and leaves its reply, if any, in x.out.
// It reports whether the connection can go on.
func (x *exchange) answer(parseErr error) bool {
	m := &x.message
	x.out = m.startReply(x.out)
	if parseErr != nil {
		x.out = endReply(command.AppendError(x.out, parseErr))
	} else {
		x.out = endReply(x.session.Run(m.Request, x.out))
	}
	if m.silent {
		x.out = x.out[:0]
	}
	m.Request = command.Request{}
	return !mongoerr.Is(parseErr, mongoerr.ProtocolError)
}
