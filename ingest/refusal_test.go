package ingest

import (
	"encoding/json"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestARefusalKeepsItsNamesAndNoSecretValue(t *testing.T) {
	pod, secret := model.Object{Resource: "pods"}, model.Object{Resource: "secrets"}
	custom := model.Object{Group: "example.com", Resource: "widgets"}
	const (
		quota     = `pods "web-1" is forbidden: exceeded quota: budget, requested: pods=1, used: pods=4, limited: pods=4`
		forbidden = `secrets "db" is forbidden: User "app" cannot patch resource "secrets" in API group "" in the namespace "shop"`
		denied    = `admission webhook "strong.example.com" denied the request`
	)
	for _, c := range []struct {
		object        model.Object
		code          int
		message, want string
	}{
		{pod, 403, quota, quota},
		{secret, 403, forbidden, forbidden},
		{pod, 400, denied + ": no team label", denied + ": no team label"},
		{secret, 400, denied + ": hunter2 is too short", denied},
		{custom, 403, denied + ": hunter2 is too short", denied},
		{secret, 422, `Secret "db" is invalid: data[a]: Invalid value: "hunter2"`, `Secret "db" is invalid`},
		{secret, 500, `cannot decode hunter2`, ""},
		{pod, 400, `cannot decode hunter2`, ""},
		{pod, 422, `Pod "web" is invalid: patch: Invalid value: "map[hunter2]"`, `Pod "web" is invalid: patch: Invalid value`},
		{pod, 200, "stored", ""},
	} {
		status, _ := json.Marshal(map[string]string{"message": c.message})
		if got := refusalMessage(status, c.code, c.object); got != c.want {
			t.Errorf("%s, %d: got %q, want %q", c.object, c.code, got, c.want)
		}
	}
}
