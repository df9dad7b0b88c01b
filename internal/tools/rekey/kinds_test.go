package rekey

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// kindCases test the kinds of collection, option and index: each is carried over, or refused by name.
var kindCases = map[string]func(*fixture){
	"views, capped and time-series collections": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.do(`{create: "view", viewOn: "users"}`, `{create: "log", capped: true, size: 4096}`,
			`{create: "series", timeseries: {timeField: "at"}}`)
		f.refusesPlan(Request{Collection: "view"}, "is a view")
		f.refusesPlan(Request{Collection: "log"}, "is capped")
		f.refusesPlan(Request{Collection: "series"}, "is a time-series collection")
		f.insert("series", `{at: ISODate("2020-01-01"), user: "ann@example.com"}`)
		f.refusesPlan(Request{Collection: "users"}, `plan with --leave "series"`)
		plan := f.planWith(Request{Collection: "users"}, leaving("series"))
		plan.Fields[0].Rewrite = new(true)
		f.refuses(apply, plan, "is a time-series collection")
		f.must(f.describe(f.Context()))
		if f.checkOnline() == nil {
			f.wantError(f.start(f.client, plan, Options{}).wait(), "is a time-series collection")
		}
		plan.Fields[0].Rewrite = new(false)
		f.steps(plan, apply)
	},
	"validators that would refuse": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("orders", `{_id: 1, user: "ann@example.com"}`)
		plan := f.plan(Request{Collection: "users", KeepAs: "email"})
		for _, c := range [][2]string{
			{"users", `{$jsonSchema: {properties: {_id: {bsonType: "string"}}}}`},
			{"users", `{$jsonSchema: {properties: {_id: {}}, additionalProperties: false}}`},
			{"orders", `{user: /@/}`},
			{"orders", `{$expr: {$strLenCP: "$user"}}`},
		} {
			f.do(`{collMod: "` + c[0] + `", validator: ` + c[1] + `}`)
			f.refusesPlan(plan.Request, `the validator of "`+c[0]+`"`)
			f.refuses(apply, plan, `the validator of "`+c[0]+`"`)
			f.do(`{collMod: "` + c[0] + `", validator: {}}`)
		}
		f.do(`{collMod: "orders", validator: {user: /@/}, validationAction: "warn"}`)
		f.steps(plan, apply)
	},
	"ids compare as the collation says, and the kept ones too": func(f *fixture) {
		f.do(`{create: "users", collation: {locale: "en", strength: 1}}`)
		f.insert("users", `{_id: "José"}`)
		f.insert("orders", `{_id: 1, user: "jose"}`)
		plan := f.plan(Request{Collection: "users", KeepAs: "name"})
		f.steps(plan, apply)
		f.holds(f.outcome(plan), "orders document", `{_id: 1, user: {for: "José"}}`)
		_, err := f.db.Collection("users").InsertOne(f.Context(), bson.M{"name": "JOSE"})
		f.wantError(err, "E11000")
	},
	"views and validators are named": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("orders", `{_id: 1, user: "ann@example.com"}`)
		f.do(`{collMod: "orders", validator: {user: {$exists: true}}}`, `{create: "apart", viewOn: "other"}`,
			`{create: "anns", viewOn: "orders", pipeline: [{$match: {user: "ann@example.com"}}]}`,
			`{create: "joined", viewOn: "other", pipeline: [{$lookup: {from: "anns", pipeline: [], as: "a"}}]}`)
		f.depends(f.plan(Request{Collection: "users"}), "the view anns", "the view joined", "the validator of orders")
	},
	"options and indexes are kept": func(f *fixture) {
		f.do(`{create: "users", collation: {locale: "en", strength: 2}}`,
			`{create: "orders", clusteredIndex: {key: {_id: 1}, unique: true, name: "mine"}}`)
		f.insert("users", `{_id: "ann@example.com", name: "Ann"}, {_id: "invalid@example.com"}`)
		f.insert("orders", `{_id: 1, user: "ann@example.com"}`)
		f.do(`{collMod: "orders", validationLevel: "strict", validationAction: "error"}`)
		f.do(`{collMod: "users", validator: {name: {$exists: true}}, validationLevel: "moderate"}`,
			`{createIndexes: "users", indexes: [{key: {name: 1}, name: "name", unique: true, hidden: true},
				{key: {name: -1}, name: "bytes", collation: {locale: "simple"}}]}`,
			`{createIndexes: "orders", indexes: [{key: {note: "text"}, name: "text"}, {key: {at: "2dsphere"},
				name: "geo"},
				{key: {"$**": 1}, name: "all"}, {key: {user: "hashed"}, name: "hashed"}]}`)
		shapes := func() (lines []string) {
			for _, line := range f.everything() {
				if !strings.Contains(line, " document ") && !strings.HasPrefix(line, "_rekey.") {
					lines = append(lines, line)
				}
			}
			return lines
		}
		before := shapes()
		plan := f.plan(Request{Collection: "users"})
		f.steps(plan, apply)
		f.same(shapes(), before)
		f.steps(plan, undo)
		f.must(f.describe(f.Context()))
		if f.checkOnline() != nil {
			return
		}
		r := f.follow(f.client, plan)
		f.do(insert("orders", `{_id: 2, user: "ANN@example.com", note: "a", at: [1, 2]}, {_id: 3}`),
			remove("orders", `{_id: 1}`))
		r.cutOver()
		f.holds(f.outcome(plan), "orders document",
			`{_id: 2, user: {for: "ann@example.com"}, note: "a", at: [1, 2]}, {_id: 3}`)
		f.steps(plan, finish)
		f.same(shapes(), before)
	},
}
