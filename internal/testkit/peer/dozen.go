package peer

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"strings"
)

// Serve runs the given dozen binary as "dozen serve" on a free loopback port, and waits for its URI.
func Serve(program, store string) (*Server, error) {
	var stderr bytes.Buffer
	s := &Server{cmd: exec.Command(program, "serve", "--store", store, "--listen", "127.0.0.1:0")}
	s.cmd.Stderr = &stderr
	stdout, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	uri, err := bufio.NewReader(stdout).ReadString('\n')
	s.reap()
	if err != nil {
		s.Kill()
		return nil, fmt.Errorf("dozen serve printed no URI: %w\n%s", err, &stderr)
	}
	s.Addr = strings.TrimPrefix(strings.TrimSpace(uri), "mongodb://")
	return s, nil
}
