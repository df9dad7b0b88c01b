package report

// A databaseSummary is a line of the table that opens a report of several databases.
type databaseSummary struct {
	Name        string
	First       int // the index of its first collection
	Collections int
	Documents   int64
	Findings    [len(severityNames)]int // by severity
}

// databases sums up each database, in the order of the report.
func (r *Report) databases() (all []*databaseSummary) {
	byName := map[string]*databaseSummary{}
	for i, c := range r.Collections {
		d := byName[c.Database]
		if d == nil {
			d = &databaseSummary{Name: c.Database, First: i}
			byName[c.Database] = d
			all = append(all, d)
		}
		d.Collections++
		d.Documents += c.Documents
		for _, f := range c.Findings {
			d.Findings[f.Severity]++
		}
	}
	return all
}

// Title names the database. Loose files are in none.
func (d *databaseSummary) Title() string {
	if d.Name == "" {
		return "(files)"
	}
	return d.Name
}

// headlines words the findings for which wanted is true, the most severe first.
func (r *Report) headlines(wanted func(Finding) bool) (lines []string) {
	for severity := High; severity >= Low; severity-- {
		for _, c := range r.Collections {
			for _, f := range c.Findings {
				if f.Severity == severity && wanted(f) {
					lines = append(lines, c.title()+"  "+f.Rule+": "+f.Summary)
				}
			}
		}
	}
	return lines
}

// linksBetweenDatabases words each reference and each shared id that leads to another database, broken ones first.
func (r *Report) linksBetweenDatabases() []string {
	var broken, sound []string
	for _, c := range r.Collections {
		if c.FollowsDatabase != "" {
			sound = append(sound, c.title()+" follows "+c.leader())
		}
		for _, ref := range c.References {
			line := c.title() + " " + ref.Place() + " → " + ref.QualifiedTarget() + ": " + ref.Counts()
			switch {
			case ref.TargetDatabase == "":
			case ref.WrongType+ref.Dangling > 0:
				broken = append(broken, line)
			default:
				sound = append(sound, line)
			}
		}
	}
	return append(broken, sound...)
}
