//go:build !linux

package storage

func yieldThread() {}
