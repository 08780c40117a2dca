package helm

import (
	"testing"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
)

func TestInputsGoByTheValuesInEffect(t *testing.T) {
	inputs := func(defaults, given string) string {
		return inputsOf(rawjson.Value(`{"chart":{"values":`+defaults+`},"config":`+given+`}`), []byte("key"))
	}
	installed := inputs(`{"tag":"1","size":1}`, `{"tag":"2","host":"a"}`)
	if reused := inputs(`{"host":"a","size":1,"tag":"2"}`, `{"host":"a","tag":"2"}`); reused != installed {
		t.Error("--reuse-values changes the inputs")
	}
	for _, other := range []string{inputs(`{"tag":"1","size":2}`, `{"tag":"2","host":"a"}`), inputs(`{"tag":"1","size":1}`, `null`)} {
		if other == installed {
			t.Error("another value leaves the inputs as they were")
		}
	}
}
