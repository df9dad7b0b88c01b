//go:build peers

package main

import (
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/testkit/peer"
)

// BenchmarkOnline rekeys users, with an order for each. On a replica set of one member it does so in three ways,
// and then online on two shards and on a served store. A rate counts the documents of both collections.
// The pause is how long nothing could be written.
func BenchmarkOnline(b *testing.B) {
	run := func(name string, shop func(*testing.B) *liveShop, rekey func(*testing.B, *liveShop)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := shop(b)
				s.admin(s.db.Client().Database("admin"), bson.D{{Key: "fsync", Value: 1}})
				s.run(planUsers...)
				forgetPeakMemory(b)
				rekey(b, s)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
	filled := func(b *testing.B, server *peer.Server) *liveShop {
		s := newLiveShop(b, server.URI(), *benchDocuments)
		s.fill(true)
		return s
	}
	replicaSet := func(b *testing.B) *liveShop {
		return filled(b, peer.ReplicaSet(b, "one", "--wiredTigerCacheSizeGB", "2"))
	}
	stopped := func(b *testing.B, cmd *exec.Cmd) {
		started := time.Now()
		output(b, cmd)
		reportCopy(b, time.Since(started))
		b.ReportMetric(float64(time.Since(started).Milliseconds()), "pause-ms")
		reportUsage(b, cmd)
	}
	run("script", replicaSet, func(b *testing.B, s *liveShop) {
		stopped(b, exec.Command(peer.Program(b, "node"), "testdata/clients/copy.js", s.store))
	})
	run("offline", replicaSet, func(b *testing.B, s *liveShop) { stopped(b, s.command("rekey", "apply", "plan.json")) })
	run("online", replicaSet, benchmarkOnline)
	run("shards", func(b *testing.B) *liveShop {
		return newShardedShop(b, peer.Cluster(b, "east", "west"), *benchDocuments)
	}, benchmarkOnline)
	run("served", func(b *testing.B) *liveShop {
		server, err := peer.Serve("dozen", b.TempDir())
		noError(b, err)
		b.Cleanup(server.Kill)
		return filled(b, server)
	}, benchmarkOnline)
}

// BenchmarkShards shows how the rate of an online copy grows with the shards, where they are the bottleneck: each
// sends and receives no more than 1 MiB a second. There are no writers.
func BenchmarkShards(b *testing.B) {
	const bytesPerSecond = 1 << 20
	cluster := peer.Cluster(b)
	var links []*peer.Link
	limit := func(rate int64) {
		for _, link := range links {
			link.Limit(rate)
		}
	}
	for _, shards := range []int{1, 2, 4} {
		for len(links) < shards {
			links = append(links, peer.AddLinkedShard(b, cluster, "shard"+strconv.Itoa(len(links))))
		}
		b.Run(strconv.Itoa(shards), func(sub *testing.B) {
			for sub.Loop() {
				s := newHashedShop(sub, cluster, *benchDocuments)
				s.run(planUsers...)
				limit(bytesPerSecond)
				started := time.Now()
				apply := s.applyOnline()
				apply.awaitReady()
				reportCopy(sub, time.Since(started))
				apply.kill()
				reportUsage(sub, apply.Cmd)
				limit(0)
				noError(sub, s.db.Drop(sub.Context()))
			}
			sub.ReportMetric(0, "ns/op")
		})
	}
}

// newHashedShop spreads users and orders evenly over the shards, however many there are.
func newHashedShop(t testing.TB, cluster *peer.Server, size int) *liveShop {
	s := newLiveShop(t, cluster.URI(), size)
	for collection, field := range map[string]string{"test.users": "_id", "test.orders": "user"} {
		s.admin(s.db.Client().Database("admin"),
			bson.D{{Key: "shardCollection", Value: collection}, {Key: "key", Value: bson.M{field: "hashed"}}})
	}
	s.fill(false)
	return s
}

func reportCopy(b *testing.B, took time.Duration) {
	b.ReportMetric(took.Seconds(), "copy-s")
	b.ReportMetric(float64(2**benchDocuments)/took.Seconds(), "docs/s")
}

// forgetPeakMemory keeps an earlier check of all documents out of the next figure. Linux starts
// the peak of a new process at that of its parent.
func forgetPeakMemory(b *testing.B) {
	debug.FreeOSMemory()
	noError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
}

// reportUsage gives the memory of a process that has ended, and its CPU time for each document.
func reportUsage(b *testing.B, cmd *exec.Cmd) {
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	b.ReportMetric(float64(cpu.Microseconds())/float64(2**benchDocuments), "client-µs/doc")
	b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "MB")
}

// benchmarkOnline has two writers that write as fast as they can. Beside the pause that dozen reports, it gives
// the longest time in which a writer had nothing acknowledged, at any point of the rekey.
func benchmarkOnline(b *testing.B, s *liveShop) {
	writers := startWriters(b, s.db, 2, 0)
	rate := func(during func()) float64 {
		started, before := time.Now(), writers.acknowledged.Load()
		during()
		return float64(writers.acknowledged.Load()-before) / time.Since(started).Seconds()
	}
	aWhile := func() { time.Sleep(min(time.Duration(s.size)*time.Millisecond/2, 5*time.Second)) }
	alone := rate(aWhile)
	b.ReportMetric(alone, "writes/s-alone")

	started := time.Now()
	apply := s.applyOnline()
	b.ReportMetric(100*(1-rate(apply.awaitReady)/alone), "%-slower-copying")
	reportCopy(b, time.Since(started))
	b.ReportMetric(100*(1-rate(aWhile)/alone), "%-slower-following")

	s.cutOver(apply, writers)
	reportUsage(b, apply.Cmd)
	reported := regexp.MustCompile(`paused for (\d+) ms`).FindStringSubmatch(apply.stdout.String())
	pause, err := strconv.ParseFloat(reported[1], 64)
	noError(b, err)
	b.ReportMetric(pause, "pause-ms")
	var longest time.Duration
	for _, w := range writers.writers {
		longest = max(longest, w.longestWait)
	}
	b.ReportMetric(float64(longest.Milliseconds()), "longest-wait-ms")
}
