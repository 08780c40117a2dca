package say

import (
	"fmt"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/symptom"
	"github.com/fieldtrail/fieldtrail/query"
)

// Harms lists what a write led to, and if counted how many objects each befell.
func Harms(harms []query.Harm, counted bool) string {
	texts := make([]string, len(harms))
	for i, harm := range harms {
		texts[i] = symptom.Of(harm.Effect).Label
		if counted && harm.Count > 1 {
			texts[i] += fmt.Sprintf(" ×%d", harm.Count)
		}
	}
	return strings.Join(texts, ", ")
}
