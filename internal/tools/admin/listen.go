package admin

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const socketSuffix = ".sock"

// listen checks the whole configuration before it opens a port.
func listen(c ServeConfig) (e endpoint, err error) {
	secure, err := loadTLS(c)
	if err != nil {
		return e, err
	}
	switch {
	case !strings.ContainsAny(c.Listen, `/\`) && !strings.HasSuffix(c.Listen, socketSuffix):
		e, err = listenTCP(c)
	case secure != nil:
		// The other dozen commands would need a way around TLS, and that is open to more users than the socket.
		err = errors.New("--tls-cert is for HOST:PORT; a Unix socket admits only its owner, and needs no TLS")
	default:
		e, err = listenUnix(strings.TrimPrefix(strings.TrimPrefix(c.Listen, "unix:"), "//"))
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w; stop what listens there, or choose another address with --listen", err)
	}
	if err == nil && secure != nil {
		e.Listener, e.uri = tls.NewListener(e.Listener, secure), withOption(e.uri, "tls", "true")
	}
	return e, err
}

func loadTLS(c ServeConfig) (*tls.Config, error) {
	if c.CertFile == "" {
		if c.KeyFile != "" {
			return nil, errors.New("--tls-key needs --tls-cert")
		}
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(c.CertFile, cmp.Or(c.KeyFile, c.CertFile))
	if err != nil {
		return nil, fmt.Errorf("load the TLS certificate %s: %w", c.CertFile, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

func listenTCP(c ServeConfig) (endpoint, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return endpoint{}, fmt.Errorf("--listen %s: %w; want HOST:PORT or the path of a Unix socket", c.Listen, err)
	}
	if err := checkExposure(c, address.IP); err != nil {
		return endpoint{}, err
	}
	l, err := net.ListenTCP("tcp", address)
	if err != nil {
		return endpoint{}, err
	}
	host, _, _ := net.SplitHostPort(c.Listen) // It has been resolved.
	port := strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	if address.IP == nil || address.IP.IsUnspecified() {
		return endpoint{Listener: l, uri: "mongodb://localhost:" + port}, nil
	}
	host = net.JoinHostPort(host, port)
	return endpoint{Listener: l, uri: "mongodb://" + host, host: host}, nil
}

// checkExposure requires a password unless ip is a loopback address. A nil ip means every address of the machine.
func checkExposure(c ServeConfig, ip net.IP) error {
	switch {
	case ip.IsLoopback():
	case c.Password == "":
		return fmt.Errorf("refusing to listen on %s, which other machines can reach, without credentials: "+
			"give --password-file or set DOZEN_PASSWORD, or listen on a loopback address such as 127.0.0.1", c.Listen)
	case c.CertFile == "":
		c.Log.Warn("other machines can reach this address, " +
			"and without --tls-cert the data crosses the network unencrypted")
	}
	return nil
}

func listenUnix(path string) (endpoint, error) {
	if !strings.HasSuffix(path, socketSuffix) {
		return endpoint{}, fmt.Errorf("--listen %s: want HOST:PORT, or the path of a Unix socket, "+
			"which drivers recognise only if it ends in %s", path, socketSuffix)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return endpoint{}, err
	}
	if err := removeAbandoned(path); err != nil {
		return endpoint{}, err
	}
	l, err := net.Listen("unix", path)
	if err != nil {
		return endpoint{}, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return endpoint{}, errors.Join(err, l.Close())
	}
	return endpoint{Listener: l, uri: "mongodb://" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20")}, nil
}

// removeAbandoned removes the socket that a killed server left at path.
func removeAbandoned(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		conn, err := net.Dial("unix", path)
		if err == nil {
			return conn.Close()
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			return os.Remove(path)
		}
	}
	return nil
}
