//go:build !linux

package wire

import "net"

func pollBriefly(net.Conn) (readable bool) { return false }
