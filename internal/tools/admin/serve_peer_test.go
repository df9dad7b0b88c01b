//go:build peers

package admin

import (
	"fmt"
	"testing"

	"github.com/dozen/dozen/internal/testkit/peer"
)

func TestPeerMongoshAccess(t *testing.T) {
	checkAccess(t, func(uri string) error {
		insert := peer.Mongosh(t, uri, "--eval", `db.c.insertOne({email: "`+private+`"})`)
		if output, err := insert.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}
