package command

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// apiParameters are what a request says of the Stable API. The zero value says nothing.
type apiParameters struct {
	versioned bool // there is only version 1
	strict    setting
	// Version 1 has deprecated nothing, so this refuses nothing.
	deprecationErrors setting
}

// A setting is a boolean that may be left out, which mongod tells from false.
type setting uint8

const (
	settingAbsent setting = iota
	settingOff
	settingOn
)

func (p apiParameters) isStrict() bool { return p.strict == settingOn }

// setAPIField takes in one of the fields of the Stable API.
func (c *call) setAPIField(name string, v rawbson.Value) {
	if v.Nullish() {
		return
	}
	switch name {
	case "apiVersion":
		c.api.versioned = true
		if version := c.text(name); version != "1" {
			c.fail(mongoerr.APIVersionError, "Cannot accept API version %s", version)
		}
	case "apiStrict":
		c.api.strict = c.setting(name)
	case "apiDeprecationErrors":
		c.api.deprecationErrors = c.setting(name)
	}
}

func (a *args) setting(name string) setting {
	if a.boolean(name) {
		return settingOn
	}
	return settingOff
}

// checkAPI refuses a command or a field that the request's API parameters rule out.
func (c *call) checkAPI(cmd *command) error {
	switch {
	case !c.api.versioned && c.api != apiParameters{}:
		return mongoerr.New(mongoerr.APIVersionMissing,
			"Provided apiStrict and/or apiDeprecationErrors without passing apiVersion")
	case !c.api.isStrict():
		return nil
	}
	if name := string(c.Body.First().Name); name != cmd.name || !cmd.stable {
		return errUnstableCommand(name)
	}
	for _, field := range cmd.unstable {
		if !c.Body.Get(field).Missing() {
			return errUnstableField(field)
		}
	}
	if cmd.sessions&retryable != 0 && c.Body.First().TextOrEmpty() == "system.js" {
		return mongoerr.New(mongoerr.APIStrictError,
			"Provided apiStrict:true, but the command %s attempts to write to system.js.", cmd.name)
	}
	return nil
}

func (cmd *command) apiVersions() []string {
	if cmd.stable {
		return []string{"1"}
	}
	return nil
}

func errUnstableCommand(name string) error {
	return mongoerr.New(mongoerr.APIStrictError,
		"Provided apiStrict:true, but the command %s is not in API Version 1", name)
}

func errUnstableField(name string) error {
	return mongoerr.New(mongoerr.APIStrictError, "BSON field '%s' is not allowed with apiStrict:true.", name)
}

// checkSameAPI refuses to continue a cursor or a transaction under other API parameters than it began with.
func (c *call) checkSameAPI(first apiParameters, what string) error {
	if c.api == first {
		return nil
	}
	return mongoerr.New(mongoerr.APIMismatchError,
		"API parameter mismatch: %s has other API parameters than the command that started the %s", c.name, what)
}

// checkStablePipeline refuses the stages that a strict request may not use, in nested pipelines too.
func (c *call) checkStablePipeline(pipeline rawbson.Doc) error {
	for _, stage := range pipeline.All() {
		if stage.Type != rawbson.TypeDocument {
			continue
		}
		if err := c.checkStableStage(stage.Doc()); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) checkStableStage(stage rawbson.Doc) error {
	if !c.api.isStrict() {
		return nil
	}
	name, spec := string(stage.First().Name), stage.First().Value
	if slices.Contains(names(unstableStages), name) {
		return mongoerr.New(mongoerr.APIStrictError, "%s is not allowed with 'apiStrict: true' in API Version 1", name)
	}
	if spec.Type != rawbson.TypeDocument {
		return nil
	}
	for field, v := range spec.Doc().All() {
		switch option := string(field); {
		case name == "$collStats" && option != "count",
			name == "$changeStream" && (option == "showExpandedEvents" || option == "showSystemEvents"):
			return mongoerr.New(mongoerr.APIStrictError,
				"The '%s' parameter to %s is not supported in API Version 1", option, name)
		case v.Type != rawbson.TypeArray:
		case name == "$facet", option == "pipeline" && (name == "$lookup" || name == "$unionWith"):
			if err := c.checkStablePipeline(v.Doc()); err != nil {
				return err
			}
		}
	}
	return nil
}

const unstableStages = "$changeStreamSplitLargeEvent $currentOp $fill $indexStats $listLocalSessions " +
	"$listSessions $planCacheStats $search"

// checkStableIndex refuses a text index in a strict request.
func (c *call) checkStableIndex(spec rawbson.Doc) error {
	key := spec.Get("key")
	if !c.api.isStrict() || key.Type != rawbson.TypeDocument {
		return nil
	}
	for _, v := range key.Doc().All() {
		if v.TextOrEmpty() == "text" {
			return mongoerr.New(mongoerr.APIStrictError, "text indexes cannot be created with apiStrict: true")
		}
	}
	return nil
}
