package say

import (
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/fix"
)

func TestAStepThatWasNeverRunSaysSo(t *testing.T) {
	for _, untested := range []bool{false, true} {
		lead := stepOf(fix.Step{Why: "Deploy.", Untested: untested}).Lead.String()
		if strings.Contains(lead, "not tested") != untested {
			t.Errorf("with Untested %t, the step begins with %q", untested, lead)
		}
	}
}
