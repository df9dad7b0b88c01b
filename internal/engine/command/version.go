package command

import "runtime/debug"

const module = "github.com/dozen/dozen"

// release is set by the linker in a release archive.
var release string

// Version returns the version, or "(devel)" for a build that recorded none.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
