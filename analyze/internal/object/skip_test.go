package object

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// awkwardValue has strings full of what JSON's own syntax is made of.
func awkwardValue(random *rand.Rand, depth int) string {
	text := func() string {
		var letters strings.Builder
		for range random.IntN(20) {
			letters.WriteRune([]rune(`\\"{}[],:;=_ aé`)[random.IntN(15)])
		}
		quoted, _ := json.Marshal(letters.String())
		return string(quoted)
	}
	if depth == 0 {
		return []string{text(), text(), "-1.5", "null"}[random.IntN(4)]
	}
	brackets := []string{"[]", "{}"}[random.IntN(2)]
	children := make([]string, random.IntN(4))
	for i := range children {
		if children[i] = awkwardValue(random, random.IntN(depth)); brackets == "{}" {
			children[i] = text() + ":" + children[i]
		}
	}
	return brackets[:1] + strings.Join(children, ",") + brackets[1:]
}

func TestAValueEndsWhereItDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		value := awkwardValue(random, random.IntN(6))
		for _, after := range []string{"", "]", `,"and":{"more":[]}}`} {
			if end := valueEnd(value+after, 0); end != len(value) {
				t.Fatalf("%s ends at %d, not at %d", value+after, len(value), end)
			}
		}
	}
}
