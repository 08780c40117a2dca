package spell

import (
	"slices"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestValuesShowWhereTheyDiffer(t *testing.T) {
	const notReady = `{"effect":"NoSchedule","key":"node.kubernetes.io/not-ready"}`
	for _, c := range []struct {
		name   string
		values []model.Value
		want   []string
	}{
		{"short lists stay whole", []model.Value{`["a","b"]`, `["a"]`}, []string{`["a","b"]`, `["a"]`}},
		{"a common entry is counted", []model.Value{"[" + notReady + `,{"key":"gpu"}]`, "[" + notReady + "]"}, []string{`[1 same,{"key":"gpu"}]`, "[1 same]"}},
		{"three lists", []model.Value{"[" + notReady + `,"a"]`, `["b",` + notReady + "]", model.Absent}, []string{`[1 same,"a"]`, `[1 same,"b"]`, "(absent)"}},
		{
			"entries that differ late",
			[]model.Value{`[{"effect":"NoSchedule","key":"example.com/reserved"}]`, `[{"effect":"NoSchedule","key":"example.com/retired"}]`},
			[]string{`…xample.com/reserved"}]`, `…xample.com/retired"}]`},
		},
		{"order alone", []model.Value{`["a",` + notReady + "]", "[" + notReady + `,"a"]`}, []string{`["a",{"effect":"NoSchedule","key":"node…`, `[{"effect":"NoSchedule","key":"node.kub…`}},
	} {
		var got []string
		for _, value := range c.values {
			got = append(got, Among(value, c.values, 40))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, c.want)
		}
	}
}
