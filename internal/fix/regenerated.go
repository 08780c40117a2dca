package fix

import (
	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// firstValue is the template expression that gives a key its value while there is no Secret to read it from.
const firstValue = "(randAlphaNum 32 | b64enc)"

// keepSecret has a chart read each key that it draws anew from the stored Secret.
func keepSecret(p *plan) []Fix {
	p.unplayable = true
	for _, r := range append([]finding.Row{p.Row}, p.Open...) {
		if r.Kind == model.KindRegenerated && p.settle(r.Path) {
			p.edit(r.Path, p.lookup(r.Path, firstValue), "read the stored value, and draw one only at the first install")
		}
	}
	p.note("If the chart makes the value in another way, such as a certificate, put its expression in place of %s. "+
		"The key goes under data.", firstValue)
	p.note("This keeps the value that is stored now. Whatever took an earlier one, such as a database, must be given this one.")
	p.note("`helm get manifest --revision N` shows the value that an earlier revision had.")
	return []Fix{p.fix("Have the chart keep the value that is stored")}
}
