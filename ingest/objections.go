package ingest

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// mostObjections is more than a person reads. A broken manifest can have thousands.
const mostObjections = 16

var (
	// plainRule is an explanation without quotes, brackets or figures, and so without a value.
	plainRule = regexp.MustCompile("^(?:[A-Za-z ,`'.]|\\b1 ){1,120}$")
	// objectionStart finds each "field: Forbidden" in a message.
	objectionStart = regexp.MustCompile(`(?:is invalid: \[?|, )([a-z][\w.\[\]/-]*): ` +
		`(Forbidden|Invalid value|Required value|Duplicate value)`)
	faults = []field.ErrorType{field.ErrorTypeForbidden, field.ErrorTypeInvalid, field.ErrorTypeRequired, field.ErrorTypeDuplicate}
)

// objections lists the fields over which a write was refused as invalid. Some exports keep only the message.
// Messages quote values, so nothing is read from them where they may be secret.
func objections(status rawjson.Value, secret bool) (found []model.Objection) {
	add := func(path, reason, message string) {
		objection := model.Objection{Field: strings.Clone(path), Reason: strings.Clone(reason)}
		if i := strings.LastIndex(message, ": "); i >= 0 && !secret && plainRule.MatchString(message[i+2:]) {
			objection.Rule = strings.Clone(message[i+2:])
		}
		if len(found) < mostObjections && path != "" {
			found = append(found, objection)
		}
	}
	for cause := range status.Get("details", "causes").Elements() {
		add(cause.Get("field").String(), cause.Get("reason").String(), cause.Get("message").String())
	}
	if found != nil || secret {
		return found
	}
	message := status.Get("message").String()
	starts := objectionStart.FindAllStringSubmatchIndex(message, mostObjections)
	for i, start := range starts {
		end := len(strings.TrimSuffix(message, "]"))
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		for _, fault := range faults {
			if fault.String() == message[start[4]:start[5]] {
				add(message[start[2]:start[3]], string(fault), message[start[4]:end])
			}
		}
	}
	return found
}
