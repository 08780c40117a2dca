package apiserver

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestAPodWithManyVariablesMayChangeItsImageButNoneOfThem(t *testing.T) {
	pod := func(image string, variables int, last string) model.Value {
		var env strings.Builder
		for i := range variables {
			fmt.Fprintf(&env, `{"name":"E%d","value":"a"},`, i)
		}
		return model.Value(fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"x"},
			"spec":{"containers":[{"name":"app","image":%q,"env":[%s{"name":"LAST","value":%q}]}]}}`, image, &env, last))
	}
	live := pod("app:1", 300, "a")
	for name, test := range map[string]struct {
		next    model.Value
		refused bool
	}{
		"a new image":       {pod("app:2", 300, "a"), false},
		"a new last value":  {pod("app:1", 300, "b"), true},
		"one more variable": {pod("app:1", 301, "a"), true},
	} {
		faults := Validate(schema.GroupVersionKind{Version: "v1", Kind: "Pod"}, nil, live, test.next)
		if refused := len(faults) > 0; refused != test.refused {
			t.Errorf("%s: got %v, want a refusal: %t", name, faults, test.refused)
		}
	}
}
