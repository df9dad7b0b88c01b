//go:build !(linux && amd64)

package objectid

import "time"

func systemSeconds() int64 { return time.Now().Unix() }
