//go:build peers

package serve

import (
	"fmt"
	"testing"

	"github.com/dozen/dozen/internal/peer"
)

func TestPeerMongoshAccess(t *testing.T) {
	checkAccess(t, func(uri string) error {
		if output, err := peer.Mongosh(t, uri, "--eval", `db.c.insertOne({email: "`+private+`"})`).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}
