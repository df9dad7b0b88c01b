package personal

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// contextFeatures measures what the collection's name and the rest of its documents say of the ids.
func (c *plainColumn) contextFeatures(rows []row, names labelCache) features {
	f := features{}
	c.addSubject(f)
	c.addFieldNames(f)
	c.addFieldValues(f)
	c.addMeans(f, func(p *part) features { return c.echoFeatures(p, rows[p.row], names) })
	if c.form == dateForm {
		c.addMeans(f, func(p *part) features { return orderFeatures(p, rows[p.row]) })
		f["ages fit"] = float64(fitOfAges(c.sample, rows))
	}
	return f
}

func (c *plainColumn) addSubject(f features) {
	for source, s := range map[string]subject{
		"of ": c.subject, "named as ": subjectOf(c.collection), "keyed as ": subjectOf(c.key),
	} {
		f[source+"people"], f[source+"things"] = when(s.people), when(s.things)
		f[source+"places"], f[source+"machines"] = when(s.places), when(s.machines)
	}
	for i, name := range kindNames {
		f["named for "+name] = when(c.about(1 << i))
		f["has "+name] = when(c.fieldKinds&(1<<i) != 0)
	}
	for name, holds := range map[string]bool{
		"named for people": people.Mentions(c.collection), "personal fields": c.personal, "accounts": c.accounts,
		"another id": c.ownID, "lacks a town": c.lacksTown, "health": c.health, "a given name": c.given,
		"a family name": c.family, "a whole name": c.whole, "a name or title": c.titled, "holds a name": c.holdsName,
		"all of a name": c.named(), "half a name": c.halfNamed(),
		"of workers": ofWorkers.Mentions(c.collection), "of children": ofChildren.Mentions(c.collection),
		"people with no name":         c.people && !c.named() && !c.holdsName,
		"things or bodies with none":  (c.things || c.places) && !c.titled,
		"named people with no town":   c.named() && !towns.Mentions(c.fields),
		"passwords with no user name": passwords.Mentions(c.fields) && !logins.Mentions(c.fields),
	} {
		f[name] = when(holds)
	}
}

const ofCards lexicon.List = " cvv cvc cardtype cardholder "

func (c *plainColumn) addFieldNames(f features) {
	for topic, words := range map[string]lexicon.List{
		"traits": ofPeople, "places": ofPlaces, "firms": ofFirms, "regions": regions, "towns": towns,
		"passwords": passwords, "logins": logins, "people": people, "things": things, "cards": ofCards,
		"prices": " price cost amount total quantity qty stock precio preco prix preis prezzo cena valor " +
			"monto importe montant betrag harga цена сумма ",
		"coordinates": " lat latitude lon lng longitude ",
		"contents": " description descripcion descricao category categoria categorie kategorie content body " +
			"summary ",
		"starts": " from start begin since hire hired join joined joining admission registration registered " +
			"signup created ingreso alta cadastro admissao inicio embauche eintritt ",
		"ends":     " todate enddate until end discharge termination death died expiry expiration ",
		"jobs":     " role department position job occupation specialty specialization party cargo puesto poste ",
		"pay":      " salary salario salaire gehalt wage gaji luong ",
		"profiles": " avatar bio followers photo picture ",
		"animals":  " species breed especie raza raca espece rasse razza gatunek порода ",
	} {
		f["a field of "+topic] = when(words.Mentions(c.fields))
	}
}

// addFieldValues adds what the values of the fields are, whatever those are called.
func (c *plainColumn) addFieldValues(f features) {
	f["fields"] = float64(len(c.values))
	f["earliest year of a field"] = float64(c.earliest)
	for _, field := range c.values {
		values := field.first()
		variety := float64(len(slices.Compact(slices.Sorted(slices.Values(values))))) / float64(max(1, len(values)))
		means := features{}
		for _, text := range values {
			for name, value := range valueFeatures(text) {
				means[name] += value / float64(len(values))
			}
		}
		for name, mean := range means {
			f["values of "+name] = max(f["values of "+name], variety*mean)
		}
		f["values of sexes"] = max(f["values of sexes"], when(field.holdsSexes()))
		f["values that count"] = max(f["values that count"], when(field.counts()))
		f["fields of ids"] += when(slices.Contains(lexicon.Words(field.path), "id"))
		f["fields of dates"] += when(field.medianYear() > 0)
	}
}

// valueFeatures says what the text of a field is like.
func valueFeatures(text string) features {
	digits := countDigits(text)
	if !strings.ContainsFunc(text, unicode.IsLetter) {
		isLong := 7 <= digits && digits <= 19 && !strings.Contains(text, ":") && strings.Count(text, ".") != 1 &&
			!isDate(text)
		return features{
			"long numbers":    when(isLong),
			"dialled numbers": when(isLong && (strings.ContainsAny(text[:1], "+(0") || digits == 10)),
		}
	}
	words := lexicon.Words(text)
	if len(words) == 0 || strings.Contains(text, "@") || isOpaque(text) {
		return nil
	}
	spelled, spaced := meanSpelling(words), strings.Contains(text, " ")
	if digits > 0 && spaced {
		return features{"addresses": when(streetForms().spacedHouse.MatchString(text) && !isDate(text))}
	}
	lone := len(words) == 1 && digits == 0 && len(text) > 2
	return features{
		"given names":  when(lone && givenNames()[words[0]]),
		"family names": when(lone && (familyNames()[words[0]] || hasFamilyEnding(words[0]))),
		"whole names":  when(spaced && isSpelledAsName(text)),
		"lone names":   when(lone) * spelled.name,
		"places":       when(digits == 0) * spelled.place,
		"phrases":      when(spaced) * spelled.common,
		"handles":      when(!spaced && text == strings.ToLower(text) && !strings.Contains(text, "/")) * spelled.name,
	}
}

// echoFeatures says how an id repeats the fields of its document, and the collection's name.
func (c *plainColumn) echoFeatures(p *part, r row, names labelCache) features {
	id, digits, words := lexicon.Fold(p.text), strings.TrimLeft(digitsOf(p.text), "0"), lexicon.Words(p.text)
	isIn := func(text string) func(string) bool {
		const shortest = 3
		return func(word string) bool { return len(word) >= shortest && strings.Contains(text, word) }
	}
	f := features{"begins as the collection's name": when(len(words) > 0 && digits != "" &&
		slices.ContainsFunc(c.collection, func(name string) bool { return strings.HasPrefix(name, words[0]) }))}
	note := func(name string, holds bool) { f[name] = max(f[name], when(holds)) }
	for _, field := range r.fields {
		if field.binary {
			continue
		}
		note("has the digits of a field", digits != "" && digits == strings.TrimLeft(digitsOf(field.text), "0"))
		if c.form != textForm || field.number {
			continue
		}
		text, sort := lexicon.Fold(field.text), "another field"
		if local, _, isEmail := strings.Cut(text, "@"); isEmail {
			text, sort = local, "an e-mail address"
		} else if l := names.label("", field.path); l.kinds == Name || isWholeName(l.words) {
			sort = "a name"
		}
		note("equals "+sort, text == id)
		note("has a word in "+sort, slices.ContainsFunc(words, isIn(text)))
		note("holds a word of "+sort, slices.ContainsFunc(strings.FieldsFunc(text, isNoLetter), isIn(id)))
	}
	return f
}

func isNoLetter(r rune) bool { return !unicode.In(r, unicode.L, unicode.M) }

// orderFeatures says how a date lies to the other dates of its document. A birth comes first.
func orderFeatures(p *part, r row) features {
	day, _ := dayOf(p.text)
	var before, after float64
	for _, field := range r.fields {
		if other, ok := dayOf(field.text); ok {
			before, after = max(before, yearOf(other)-yearOf(day)), max(after, yearOf(day)-yearOf(other))
		}
	}
	return features{"years before a field": before, "years after a field": after}
}
