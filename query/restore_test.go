package query_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/query"
)

// unordered spells a part of a document with its lists sorted and without what is empty, since neither is a leaf.
func unordered(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			parts = append(parts, unordered(item))
		}
	case map[string]any:
		for key, member := range value {
			if text := unordered(member); text != "" {
				parts = append(parts, key+":"+text)
			}
		}
	default:
		return fmt.Sprintf("%q", fmt.Sprint(value))
	}
	if slices.Sort(parts); len(parts) == 0 {
		return ""
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func content(t *testing.T, document []byte) string {
	t.Helper()
	var object struct {
		Metadata          struct{ Labels, Finalizers any }
		Spec, Data, Rules any
	}
	if err := json.Unmarshal(document, &object); err != nil {
		t.Fatal(err)
	}
	return unordered(map[string]any{
		"labels": object.Metadata.Labels, "finalizers": object.Metadata.Finalizers, "spec": object.Spec, "data": object.Data, "rules": object.Rules,
	})
}

func TestAPatchTakesAnObjectBackToAnyMoment(t *testing.T) {
	file := must(os.Open("../fixtures/recordings/churn/audit.jsonl.gz"))
	defer file.Close()
	ctx, source := t.Context(), databasetest.Source(t, file)
	whole, checked := must(query.CoverageOf(ctx, source, query.Filter{})), 0
	for _, tenths := range []time.Duration{4, 8} {
		since := whole.Since.Add(whole.Until.Sub(whole.Since) * tenths / 10).Truncate(time.Microsecond)
		for r, err := range query.Restore(ctx, source, query.Filter{Since: since}) {
			if err != nil {
				t.Fatal(err)
			}
			if len(r.Left) > 0 {
				continue
			}
			patch := must(json.Marshal(r.Patch))
			restored, err := must(jsonpatch.DecodePatch(patch)).Apply([]byte(must(source.StateAt(ctx, r.Object, time.Time{})).Document))
			if err != nil {
				t.Fatalf("%s: %v in %s", r.Object, err, patch)
			}
			was := must(source.StateAt(ctx, r.Object, since.Add(-time.Microsecond))).Document
			if got, want := content(t, restored), content(t, []byte(was)); got != want {
				t.Fatalf("%s at %s:\ngot  %s\nwant %s\nby   %s", r.Object, since, got, want, patch)
			}
			checked++
		}
	}
	if checked < 20 {
		t.Errorf("only %d patches were checked", checked)
	}
}
