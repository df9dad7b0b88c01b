package main

import (
	"fmt"
	"os/exec"
	"time"
)

func startup(h *harness) error {
	const settle = time.Second
	starts := max(1, int(5*h.scale))
	fmt.Printf("%-16s %14s %12s\n", "server", "first ping ms", "idle MB")
	for _, name := range []string{"dozen", linked, "mongod"} {
		var millis, megabytes []float64
		for range starts {
			began := time.Now()
			in, err := h.start(name)
			if err != nil {
				return err
			}
			millis = append(millis, millisSince(began))
			time.Sleep(settle)
			idle, err := in.memory("VmRSS")
			if err != nil {
				return err
			}
			megabytes = append(megabytes, idle)
			if err := h.clear(); err != nil {
				return err
			}
		}
		fmt.Printf("%-16s %14.1f %12.1f\n", name, median(millis), median(megabytes))
	}
	var millis []float64
	for range 51 {
		began := time.Now()
		if err := exec.CommandContext(h.ctx, h.binary(), "new").Run(); err != nil {
			return fmt.Errorf("dozen new: %w", err)
		}
		millis = append(millis, millisSince(began))
	}
	fmt.Printf("dozen new: %.1f ms\n", median(millis))
	return nil
}

func millisSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }
