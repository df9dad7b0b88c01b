package main

import (
	"flag"
	"syscall"
	"testing"
	"time"
)

var rekeySize = flag.Int("rekey-size", 1_000_000, "the number of documents, and of references, in BenchmarkRekey")

// BenchmarkRekey reports the time and peak memory of each step, as a process on
// a store directory, with a unique secondary index and --keep-as.
func BenchmarkRekey(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		s := newRekeyShop(b, "", *rekeySize)
		b.StartTimer()
		for _, step := range [][]string{
			{"rekey", "plan", "-c", "users", "--keep-as", "email", "-o", "plan.json"},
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
