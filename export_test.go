package dozen

import (
	"context"
	"errors"
	"net"
)

// BreakConnection gives the store's only client, which has made no call yet, a network error.
func (db *DB) BreakConnection(ctx context.Context) error {
	c := db.clients[0]
	dialed := make(chan net.Conn, 10)
	c.dial = func() net.Conn {
		conn := db.server.Dial()
		dialed <- conn
		return conn
	}
	if err := errors.Join(c.client.Ping(ctx, nil), (<-dialed).Close()); err != nil {
		return err
	}
	if c.client.Ping(ctx, nil) == nil {
		return errors.New("a closed connection worked")
	}
	return nil
}
