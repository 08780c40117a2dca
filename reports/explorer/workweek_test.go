package explorer

import (
	"net/http"
	"strings"
	"testing"
)

func TestPagesOfAWorkweek(t *testing.T) {
	t.Parallel()
	handler := handlerOf(t, "workweek")
	for name, check := range map[string]func(browser){
		"a rollback under Recreate is the recovery, and leaves nothing open": func(b browser) {
			b.expect("?namespace=payroll", "deleted secrets/db-v1", "The recovery, at 08:18:21 UTC: ana@example.com", "No finding on this list")
			b.expect(b.follow("?namespace=payroll", "The trigger"), "eli@example.com", "deploy/router")
		},
		"of a write's changes, the one behind the gravest damage is named": func(b browser) {
			b.expect("object?type=svc&name=gateway&namespace=loyalty", "after femi@example.com changed containers[app].image", "!replicas 3 → 1")
		},
		"the rest of a deploy that repairs is no revert to be fixed": func(b browser) {
			b.expect("?namespace=loyalty", "No finding on this list", "!undid what")
		},
		"an outage whose cause came again is not called fixed": func(b browser) {
			const page = "object?type=deploy&name=api&namespace=support"
			b.expect(page, "It happened again: operators:widget-operator made the same change at 08:18:09", "!It is fixed")
			b.expect(b.follow(page, "The finding and its fix"), "is a controller, and may do the same again")
			b.expect(page+"&until=2026-12-31T08:18:00Z", "cannot show whether operators:widget-operator will do it again")
		},
		"an outage from two manifests under one manager leads to their fix": func(b browser) {
			const page = "object?type=deploy&name=web&namespace=claims"
			b.expect(page, "restarted deploy/web.", "can happen again. Two manifests of ci:legacy-deployer take turns at data.DB_HOST")
			b.expect(b.follow(page, "The finding and its fix"), "the manifest that has data.DB_HOST", "--field-manager=ci-a")
			b.expect("postmortem?namespace=claims", "and brought it back three times", "!or absent")
		},
		"a webhook's outage names who labelled the namespace": func(b browser) {
			b.expect("object?type=deploy&name=gateway-api&namespace=wallet",
				"after webhook rightsize.example.com", "eli@example.com (kubectl-label) changed labels.rightsize")
			b.expect("object?type=deploy&name=gateway&namespace=wallet", "!had no endpoints")
		},
		"the form holds the period that around stands for": func(b browser) {
			page := b.get(http.StatusOK, "?around=2026-12-30T08:18:00Z")
			if !strings.Contains(page, `value="2026-12-30 07:48:00`) || strings.Contains(page, `name="around"`) {
				b.Errorf("the form is not that of the period:\n%s", page)
			}
		},
	} {
		t.Run(name, func(t *testing.T) { check(browser{t, handler}) })
	}
}
