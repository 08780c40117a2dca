package replay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// author writes Deployments that overlap in every way: in maps, in keyed lists of any order, in sets and in atomic values.
type author struct{ *rand.Rand }

func (a author) some(members ...string) string {
	a.Shuffle(len(members), func(i, j int) {
		if a.IntN(4) == 0 {
			members[i], members[j] = members[j], members[i]
		}
	})
	return strings.Join(slices.DeleteFunc(members, func(string) bool { return a.IntN(3) == 0 }), ",")
}

func (a author) value(format string) string { return fmt.Sprintf(format, a.IntN(5)/4) }

func (a author) container(name string) string {
	env := a.some(a.value(`{"name":"A","value":"%d"}`), a.value(`{"name":"B","value":"%d"}`), `{"name":"C"}`)
	ports := a.some(`{"containerPort":80}`, a.value(`{"containerPort":53,"protocol":"UDP","name":"dns%d"}`))
	return `{` + strings.TrimSuffix(`"name":"`+name+`",`+a.some(a.value(`"image":"app:%d"`), `"env":[`+env+`]`, `"ports":[`+ports+`]`, a.value(`"args":["%d"]`),
		`"resources":{`+a.some(`"limits":{`+a.some(a.value(`"cpu":"%d"`), `"memory":"1Gi"`)+`}`)+`}`), ",") + `}`
}

func (a author) deployment() model.Value {
	labels := func() string { return `"labels":{` + a.some(a.value(`"a":"%d"`), `"b":"1"`) + `}` }
	metadata := a.some(labels(), `"finalizers":[`+a.some(`"x"`, `"y"`)+`]`, `"creationTimestamp":null`)
	pod := a.some(`"containers":[`+a.some(a.container("app"), a.container("proxy"))+`]`, `"securityContext":{}`, `"nodeSelector":{`+a.some(`"disk":"ssd"`)+`}`)
	spec := a.some(a.value(`"replicas":%d`), `"template":{`+a.some(`"metadata":{`+a.some(labels())+`}`, `"spec":{`+pod+`}`)+`}`)
	return model.Value(`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{` + strings.TrimSuffix(`"name":"web",`+metadata, ",") + `},"spec":{` + spec + `}}`)
}

func TestAnExcerptGivesWhatTheWholeObjectDoes(t *testing.T) {
	kind := object.BuiltIn(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"})
	stamps := func(entries []object.Entry) (all []string) {
		for _, entry := range entries {
			all = append(all, fmt.Sprint(entry.ManagerKey, entry.Time))
		}
		return all
	}
	for seed := range uint64(40) {
		a := author{rand.New(rand.NewPCG(seed, 0))}
		var live object.Document
		last := map[string]model.Value{}
		for step := range 30 {
			w := Writer{Kind: kind, Manager: []string{"ci", "flux", "kubectl"}[a.IntN(3)], At: time.Unix(int64(step), 0)}
			if last[w.Manager] == model.Absent || a.IntN(2) == 0 {
				last[w.Manager] = a.deployment()
			}
			var (
				got, want       object.Document
				gotErr, wantErr error
			)
			if sent, force := last[w.Manager], a.IntN(3) > 0; step > 0 && a.IntN(4) == 0 {
				got.Body = w.Decoded(sent)
				got.Entries, gotErr = w.Update(live, got.Body)
				want.Body = got.Body
				want.Entries, wantErr = w.updateWhole(live, got.Body)
			} else {
				got, gotErr = w.Apply(live, sent, force)
				want, wantErr = w.applyWhole(live, sent, force)
			}
			if (gotErr == nil) != (wantErr == nil) || len(ConflictsIn(gotErr)) != len(ConflictsIn(wantErr)) || !object.Equal(got.Body, want.Body) ||
				!slices.Equal(stamps(got.Entries), stamps(want.Entries)) ||
				!slices.EqualFunc(got.Entries, want.Entries, func(x, y object.Entry) bool { return object.Equal(x.Fields, y.Fields) }) {
				t.Fatalf("seed %d, step %d: %s sent %s\nto   %v\ngot  %v, %v\nwant %v, %v", seed, step, w.Manager, last[w.Manager], live, got, gotErr, want, wantErr)
			}
			if gotErr == nil {
				live = object.Document{Body: w.Decoded(got.Body), Entries: got.Entries}
			}
		}
	}
}
