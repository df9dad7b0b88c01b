package main

import (
	"syscall"
	"testing"
	"time"
)

// BenchmarkRekey reports the time and peak memory of each step, as a process on
// a store directory, with a reference to each document, a unique secondary index
// and --keep-as.
func BenchmarkRekey(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		s := newRekeyShop(b, "", *benchDocuments)
		b.StartTimer()
		for _, step := range [][]string{
			planUsers,
			{"rekey", "apply", "plan.json"},
			{"rekey", "finish", "plan.json"},
		} {
			started := time.Now()
			process := s.run(step...)
			b.ReportMetric(time.Since(started).Seconds(), step[1]+"-s")
			b.ReportMetric((process.UserTime() + process.SystemTime()).Seconds(), step[1]+"-cpu-s")
			b.ReportMetric(float64(process.SysUsage().(*syscall.Rusage).Maxrss)/1024, step[1]+"-MB")
		}
	}
}
