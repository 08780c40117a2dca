package say

import (
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

func TestOnlyARunThatAppliesIsSaidToDeploy(t *testing.T) {
	for action, deploys := range map[query.Text]bool{"apply": true, "delete": false, "drain": false} {
		told := Ran(model.Actor{Username: "ben@example.com"}, query.Deploy{Tool: "kubectl", Action: action}).String()
		if strings.Contains(told, "deployed") != deploys || !strings.Contains(told, "kubectl "+string(action)) {
			t.Errorf("kubectl %s is told as %q", action, told)
		}
	}
}
