package aggregate

import (
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// pushDown moves what drops documents ahead of the stages that it does not depend
// on: each condition of a $match, and each $skip and $limit. They may then reach
// the scan and an index. As on mongod, they also keep the stages that they have
// passed from the documents on which those would fail.
func (p *Pipeline) pushDown() error {
	if !mayPushDown(p.operators) {
		return nil
	}
	start := 0 // of the operators among the stages
	if p.source != nil {
		start = 1
	}
	all := steps{{}}
	for i, op := range p.operators {
		if m, ok := op.(*match); !ok {
			all.addStage(op, p.stages[start+i])
		} else if err := all.addFilter(m.spec, p.options.Scope); err != nil {
			return err
		}
	}
	sink := p.stages[start+len(p.operators):]
	p.operators, p.stages = nil, slices.Clone(p.stages[:start])
	for _, s := range all {
		if s.operator != nil {
			p.operators = append(p.operators, s.operator)
			p.stages = append(p.stages, s.stage)
		}
		if s.conditions == nil {
			continue
		}
		spec := allOf(s.conditions)
		if err := p.add("$match", spec, p.options); err != nil {
			return err
		}
		p.stages = append(p.stages, rawbson.Field("$match", spec))
	}
	p.stages = append(p.stages, sink...)
	return nil
}

// mayPushDown spares the commonest pipelines the cost of compiling their filter again.
func mayPushDown(operators []operator) bool {
	for i := 1; i < len(operators); i++ {
		if is[*match](operators[i]) || isWindow(operators[i]) && is[reshape](operators[i-1]) {
			return true
		}
	}
	return false
}

// steps are a pipeline in its new order. The first has only conditions.
type steps []step

// A step is a stage other than $match, and the conditions that follow it.
type step struct {
	operator   operator
	stage      rawbson.Doc
	conditions []rawbson.Value
}

func (all *steps) addStage(op operator, stage rawbson.Doc) {
	at := len(*all)
	for isWindow(op) && is[reshape]((*all)[at-1].operator) && (*all)[at-1].conditions == nil {
		at--
	}
	*all = slices.Insert(*all, at, step{operator: op, stage: stage})
}

// addFilter gives each condition of a filter to the earliest step that it can.
func (all steps) addFilter(spec rawbson.Doc, scope *expr.Scope) error {
	if len(all) == 1 { // There is nothing to pass.
		all[0].conditions = append(all[0].conditions, rawbson.Document(spec))
		return nil
	}
	conditions := appendConditions(nil, spec)
	for i, given := 0, len(conditions); i < len(conditions); i++ {
		filter, err := query.CompileQuery(conditions[i], scope)
		if err := cmp.Or(err, scope.Checker().CheckAfter(len(conditions[i])*len(all))); err != nil {
			return err
		}
		if filter.HasExpr() && i < given { // It waits for the others, which may guard it.
			conditions = append(conditions, conditions[i])
			continue
		}
		at := len(all) - 1
		for all[at].commutesWith(filter) {
			at--
		}
		all[at].conditions = append(all[at].conditions, rawbson.Document(conditions[i]))
	}
	return nil
}

// commutesWith reports whether filter has the same effect before s as after it. An
// $expr does not if s drops documents, since it could fail on those.
func (s step) commutesWith(filter *query.Filter) bool {
	if filter.HasExpr() && (s.conditions != nil || is[*unwind](s.operator)) {
		return false
	}
	switch op := s.operator.(type) {
	case *sorting:
		return true
	case reshape:
		return filter.ReadsOnly(func(field string) bool { return project.Keeps(op.Transform, field) })
	case *lookup:
		return filter.ReadsOnly(func(field string) bool { return field != op.as[0] })
	case *graphLookup:
		return filter.ReadsOnly(func(field string) bool { return field != op.as[0] })
	case *unwind:
		return filter.ReadsOnly(func(field string) bool {
			return field != op.path[0] && (op.indexPath == nil || field != op.indexPath[0])
		})
	}
	return false
}

// appendConditions appends filters of one field each, which all hold just if a valid filter does.
func appendConditions(conditions []rawbson.Doc, filter rawbson.Doc) []rawbson.Doc {
	for name, v := range filter.All() {
		if string(name) != "$and" {
			conditions = append(conditions, rawbson.Field(string(name), v))
			continue
		}
		for _, branch := range v.Doc().All() {
			conditions = appendConditions(conditions, branch.Doc())
		}
	}
	return conditions
}

func allOf(conditions []rawbson.Value) rawbson.Value {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return rawbson.Document(rawbson.Field("$and", rawbson.ArrayOf(conditions...)))
}

// foldIntoScan moves a leading $match and $sort into the scan, and the $skip and
// $limit stages after them. It follows pushDown, which leaves at most one such $match.
func (p *Pipeline) foldIntoScan() {
	if m, ok := first[*match](p.operators); ok {
		p.folded++
		if !m.spec.IsEmpty() {
			p.scan.Filter = m.filter
		}
	}
	if s, ok := first[*sorting](p.operators[p.folded:]); ok {
		p.folded++
		p.scan.Sort = s.by
	}
	var w window
	for p.folded < len(p.operators) && w.absorb(p.operators[p.folded]) {
		p.folded++
	}
	p.scan.Skip, p.scan.Limit = w.skip, w.limit
	p.operators = p.operators[p.folded:]
}

// fuse lets operators profit from those after them: a sort keeps only what a
// $limit will take, and a $lookup feeds an $unwind without building an array.
func fuse(operators []operator) []operator {
	var fused []operator
	for i := 0; i < len(operators); i++ {
		fused = append(fused, operators[i])
		switch op := operators[i].(type) {
		case *sorting:
			op.keep = wanted(operators[i+1:])
		case *lookup:
			op.wanted = wanted(operators[i+1:])
			if u, ok := first[*unwind](operators[i+1:]); ok && slices.Equal(u.path, op.as) {
				op.unwind = u
				i++
			}
		}
	}
	return fused
}
