package dozen_test

import (
	"net"
	"testing"

	"github.com/dozen/dozen"
)

// A publicListener claims an address that other machines could reach, and has no socket.
type publicListener struct{ closed bool }

func (*publicListener) Accept() (net.Conn, error) { return nil, net.ErrClosed }
func (*publicListener) Addr() net.Addr            { return &net.TCPAddr{IP: net.IPv4zero} }

func (l *publicListener) Close() error {
	l.closed = true
	return nil
}

func TestServeBeyondLoopbackNeedsCredentials(t *testing.T) {
	for protected, opts := range map[bool][]dozen.Option{false: nil, true: {dozen.WithCredentials("ann", "secret")}} {
		db, err := dozen.OpenMemory(opts...)
		noError(t, err)
		var l publicListener
		if err := db.Serve(&l); (err == nil) != protected || !l.closed {
			t.Errorf("with credentials: %t; got %v; closed: %t", protected, err, l.closed)
		}
		noError(t, db.Close())
	}
}
