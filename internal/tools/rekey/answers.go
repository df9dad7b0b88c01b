package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// Answers are what a person says about places.
type Answers struct {
	Rewrite, Leave []string // spellings of places
	LeaveRest      bool     // every place that is still undecided holds data
	HashShardKeys  []string // the collections whose new shard key is to be hashed
	// Ask, if set, is called for each place that is still undecided. A nil answer ends the questions.
	Ask func(context.Context, Question) (rewrite *bool, err error)
}

// A Question asks whether a place holds references.
type Question struct {
	Field
	Spelling      string
	Examples      []string // masked
	Number, Total int
}

// ownSpelling is the index in [Field.spellings] of the first that names a field's kind, if it has one.
const ownSpelling = 3

// spellings returns the ways to name a field, from the widest to the narrowest. Each is safe to print.
func (f Field) spellings() []string {
	collection, path := console.Escape(qualifiedName(f.namespace())), console.Escape(cmp.Or(f.Path, "*"))
	when, form := "", ":"+f.Form.String()
	if place := f.place(); place.Sibling != "" {
		when = console.Escape("[" + place.Sibling + "=" + place.Kind + "]")
	}
	dotted := collection + "." + path
	return []string{
		collection, dotted, dotted + form, dotted + when, dotted + when + form,
		collection + "//" + path + when + form, // This tells the field b.c of a from the field c of a.b.
	}
}

// String returns the usual spelling of a field, which other fields may share.
func (f Field) String() string { return f.spellings()[ownSpelling] }

// spell returns for each field the shortest spelling that names it alone.
func spell(fields []Field) map[links.Place]string {
	users := map[string]int{}
	for _, f := range fields {
		for _, spelling := range slices.Compact(slices.Sorted(slices.Values(f.spellings()))) {
			users[spelling]++
		}
	}
	spelled := map[links.Place]string{}
	for _, f := range fields {
		own := f.spellings()[ownSpelling:]
		i := slices.IndexFunc(own, func(spelling string) bool { return users[spelling] == 1 })
		spelled[f.place()] = own[max(i, 0)]
	}
	return spelled
}

// namedPlaces returns the paths and siblings that answers spell out in a collection, for a search to keep.
func (a Answers) namedPlaces(ns namespace) []links.Place {
	var places []links.Place
	for _, spelling := range slices.Concat(a.Rewrite, a.Leave) {
		rest, ok := strings.CutPrefix(spelling, qualifiedName(ns)+".")
		if !ok {
			continue
		}
		place := links.Place{Namespace: ns, Path: rest}
		path, when, _ := strings.Cut(rest, "[")
		if sibling, _, ok := strings.Cut(when, "="); ok && !strings.HasPrefix(sibling, "$") {
			place.Path, place.Sibling = path, sibling
		}
		places = append(places, place)
	}
	return places
}

// take decides the fields that the answers name. Where several name one field, the narrowest counts.
func (p *Plan) take(a Answers) error {
	named := map[string]namespace{}
	for i := range p.Fields {
		f := &p.Fields[i]
		rewrite, leave := -1, -1
		spellings := f.spellings()
		for width, spelling := range spellings {
			isRewrite, isLeave := slices.Contains(a.Rewrite, spelling), slices.Contains(a.Leave, spelling)
			if other, ok := named[spelling]; ok && other != f.namespace() {
				return fmt.Errorf("%q names places in two collections; for the second, write %q",
					spelling, spellings[len(spellings)-1])
			}
			if isRewrite {
				rewrite, named[spelling] = width, f.namespace()
			}
			if isLeave {
				leave, named[spelling] = width, f.namespace()
			}
		}
		isOwn := rewrite >= ownSpelling
		switch {
		case rewrite == leave && rewrite >= 0:
			return fmt.Errorf("both --rewrite and --leave name %q", f)
		case leave > rewrite:
			f.decide(false, "", "--leave names it")
		case isOwn && p.obstacle(*f) != "":
			return fmt.Errorf("%q cannot be rewritten: %s", f, p.obstacle(*f))
		case rewrite < 0 || f.Rewrite != nil || f.Proof == byReferent || !isOwn && f.isOldIDKey:
		case !isOwn && f.namesOther && (rewrite == 0 || f.place().HasOwnKind()):
			f.passedOver = true
		default:
			f.decide(true, "", "--rewrite names it")
		}
	}
	for _, spelling := range slices.Concat(a.Rewrite, a.Leave) {
		if _, ok := named[spelling]; !ok {
			return p.noSuchPlace(spelling)
		}
	}
	return nil
}

func (p *Plan) noSuchPlace(spelling string) error {
	message := fmt.Sprintf("no such collection or field holds ids of %q: %q", p.Collection, spelling)
	if len(p.Fields) > 0 {
		message += "; those that do are " + listFields(p.Fields)
	}
	return errors.New(message)
}

// listFields names the first few of some fields.
func listFields(fields []Field) string {
	const most = 12
	spelled := spell(fields)
	var names []string
	for _, f := range fields[:min(len(fields), most)] {
		names = append(names, fmt.Sprintf("%q", spelled[f.place()]))
	}
	if len(fields) > most {
		names = append(names, fmt.Sprint(len(fields)-most, " more"))
	}
	return console.List(names)
}

// askAbout settles the undecided places as the answers say: all at once, or by a question each.
func (p *Plan) askAbout(ctx context.Context, a Answers) error {
	undecided := p.Undecided()
	if a.LeaveRest {
		for _, f := range undecided {
			if !f.passedOver {
				f.decide(false, "", "--leave-rest covers it")
			}
		}
	}
	if a.LeaveRest || a.Ask == nil {
		return nil
	}
	// Whether a collection shares the ids bears on the other answers, so that is asked first.
	urgency := func(f *Field) int {
		switch {
		case f.Suggest && f.place().IsWholeID():
			return 0
		case f.Suggest:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(undecided, func(a, b *Field) int { return cmp.Compare(urgency(a), urgency(b)) })
	spelled := spell(p.Fields)
	for i, f := range undecided {
		rewrite, err := a.Ask(ctx, Question{*f, spelled[f.place()], f.tally.Examples, i + 1, len(undecided)})
		if rewrite == nil || err != nil {
			return err
		}
		f.decide(*rewrite, "", "you answered so")
	}
	return nil
}

// AnswerFlags returns a flag and its place for each answer that would make this plan again. If suggest
// is set, it gives the suggestion for each undecided place too.
func (p *Plan) AnswerFlags(suggest bool) [][2]string {
	var rewrite, leave [][2]string
	spelled := spell(p.Fields)
	for _, f := range p.Fields {
		switch {
		case f.Proof != "" || p.obstacle(f) != "" || f.Rewrite == nil && !suggest:
		case f.rewrites() || f.Rewrite == nil && f.Suggest:
			rewrite = append(rewrite, [2]string{"--rewrite", spelled[f.place()]})
		default:
			leave = append(leave, [2]string{"--leave", spelled[f.place()]})
		}
	}
	return append(rewrite, leave...)
}
