package rekey

import (
	"net"
	"testing"

	"github.com/dozen/dozen"
)

func TestEmbedded(t *testing.T) {
	t.Parallel()
	runCases(t, embedded(t), planCases, linkCases, stepCases)
}

func TestCrashes(t *testing.T) {
	t.Parallel()
	stride := crashStride
	if testing.Short() {
		stride = 16
	}
	testCrashes(t, embedded(t), stride)
}

// embedded serves a store in memory on loopback, where its connections can be cut.
func embedded(t *testing.T) (uri string) {
	db, err := dozen.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go db.Serve(l) //nolint:errcheck // A failure shows in every client.
	return "mongodb://" + l.Addr().String()
}

func runCases(t *testing.T, uri string, tables ...map[string]func(*fixture)) {
	for _, cases := range tables {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newFixture(t, uri))
			})
		}
	}
}
