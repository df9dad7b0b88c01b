package aggregate

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/densify"
	windows "github.com/dozen/dozen/internal/engine/lang/window"
)

// A streamer is a stage of another package, which reads nothing but its input.
type streamer func(in rawbson.Stream) rawbson.Stream

func (s streamer) open(_ Database, in rawbson.Stream) rawbson.Stream { return s(in) }

func (o Options) windowOptions() windows.Options {
	return windows.Options{Scope: o.Scope, Sort: o.sorterOptions(0), TopSorts: compileSortKey, MaxHeld: 2 * o.spillAt()}
}

func compileSetWindowFields(spec rawbson.Value, o Options) (operator, error) {
	stage, err := windows.Compile(spec, o.windowOptions())
	return streamer(stage.Open), err
}

func compileFill(spec rawbson.Value, o Options) (operator, error) {
	stage, err := windows.CompileFill(spec, o.windowOptions())
	return streamer(stage.Open), err
}

func compileDensify(spec rawbson.Value, o Options) (operator, error) {
	stage, err := densify.Compile(spec, densify.Options{Scope: o.Scope, Sort: o.sorterOptions(0), MaxHeld: o.spillAt()})
	return streamer(stage.Open), err
}
