package store

import (
	"bytes"
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// randomObservation sets about half of the fields, so a field that headerWriter does not know is soon noticed.
func randomObservation(t *testing.T, random *rand.Rand) *model.Observation {
	o := &model.Observation{Received: time.UnixMicro(random.Int63n(2e15)).UTC()}
	for field, value := range reflect.ValueOf(o).Elem().Fields() {
		if field.Tag.Get("json") == "-" || field.Name == "Source" || random.Intn(2) == 0 {
			continue
		}
		switch target := value.Addr().Interface().(type) {
		case *time.Time:
			*target = time.UnixMilli(random.Int63n(2e12)).UTC()
		case *string:
			*target = []string{"plain", "<a&b>", `"\`, "\x00\x7f", "caf\xe9", "\u2028é"}[random.Intn(6)]
		case *[]model.Webhook:
			*target = []model.Webhook{{Name: "a", Patch: `[{"op":"add"}]`}}
		case **model.Release:
			*target = &model.Release{Revision: 1}
		default:
			generated, ok := quick.Value(field.Type, random)
			if !ok {
				t.Fatalf("cannot make up a value for %s", field.Name)
			}
			value.Set(generated)
		}
	}
	return o
}

func TestHeadersAreSpeltAsEncodingJSONSpellsThem(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewSource(1))
	var headers headerWriter
	for range 200 {
		o := randomObservation(t, random)
		var want bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		check(t, encoder.Encode(o))
		for range 2 { // the second time, the user is remembered
			got, err := headers.spell(o)
			if err != nil || string(got)+"\n" != want.String() {
				t.Fatalf("got %s (%v)\nwant %s", got, err, &want)
			}
		}
	}
}
