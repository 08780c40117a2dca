//go:build e2e

package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

func TestFixPartsTwoManifestsUnderOneManager(t *testing.T) {
	l := startLab(t, controlplane.Options{})
	w := l.watcher()
	for _, how := range []style{kubectlClient, kubectlServer} {
		for _, key := range []string{"host", "flags"} {
			namespace := how.name + "-" + key
			host := l.deployer(namespace, how, "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {host: db}}")
			flags := *host
			flags.rewrite("{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {flags: all}}")
			pipelines := map[string]*deployer{"host": host, "flags": &flags}
			for range 3 {
				host.mustDeploy()
				flags.mustDeploy()
			}

			id := w.await(1, "kind = 'comeback' AND namespace = '"+namespace+"' AND path = '.data."+key+"'")[0].Get("finding_id").Str
			steps := gjson.Get(w.run("fix", id, "-o", "json"), "0.steps").Array()
			for _, step := range steps {
				for own, pipeline := range pipelines {
					isAbout := strings.Contains(step.Get("why").Str, " that has ") == (own == key)
					if !isAbout {
						continue
					}
					if err := pipeline.follow(step); err != nil {
						t.Fatalf("%s: %s: %v", namespace, step, err)
					}
					if host.values()[".data.flags"] == "" {
						t.Errorf("%s: %s takes a field away", namespace, step)
					}
					for _, flag := range step.Get("deploy").Array() {
						pipeline.style.flags += " " + flag.Str
					}
				}
			}

			// From now on each can change its own field, and leaves the other's alone.
			for own, pipeline := range pipelines {
				set(pipeline.manifest, "data/"+own, "next")
				pipeline.mustDeploy()
			}
			stored := host.values()
			maps.DeleteFunc(stored, func(path, _ string) bool { return !strings.HasPrefix(path, ".data.") })
			if !maps.Equal(stored, map[string]string{".data.host": `"next"`, ".data.flags": `"next"`}) {
				t.Errorf("%s holds %v after %v", namespace, stored, steps)
			}
			w.expectNothingOpen(namespace)
		}
	}
}
