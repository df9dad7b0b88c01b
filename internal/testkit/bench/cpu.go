package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// server returns the instance as one side of a comparison.
func (in *instance) server(name string) *server {
	return &server{name: name, db: in.client.Database("bench"), pid: in.PID()}
}

// cpuTime returns how much CPU time the server has used, or 0 if it is not a process of its own.
func (s *server) cpuTime() time.Duration {
	const userTime, systemTime, tick = 11, 12, 10 * time.Millisecond // positions after the program's name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(rest)
	if len(fields) <= systemTime {
		return 0
	}
	user, _ := strconv.Atoi(fields[userTime])
	system, _ := strconv.Atoi(fields[systemTime])
	return time.Duration(user+system) * tick
}
