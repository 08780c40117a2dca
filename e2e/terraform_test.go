//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

// terraformFight is a resource, and a field of its object that an operator keeps changing.
type terraformFight struct {
	name, resourceType string
	// block is the resource's body. RELEASE stands for a value that each deploy changes.
	block string
	// patch is the operator's, and read finds its value. VALUE stands for that.
	kind, patch, read string
}

var terraformFights = []terraformFight{
	{
		name: "manifest-key", resourceType: "kubernetes_manifest",
		block: `field_manager { force_conflicts = true }
			manifest = {
				apiVersion = "v1", kind = "ConfigMap", metadata = { name = "NAME", namespace = "default" }
				data = { mode = "1", release = "RELEASE" }
			}`,
		kind: "configmap", patch: `{"data":{"mode":"VALUE"}}`, read: "{.data.mode}",
	},
	{
		name: "manifest-member", resourceType: "kubernetes_manifest",
		block: `field_manager { force_conflicts = true }
			manifest = {
				apiVersion = "v1", kind = "ReplicationController", metadata = { name = "NAME", namespace = "default" }
				spec = { replicas = 0, minReadySeconds = 1, selector = { app = "a" }, template = {
					metadata = { labels = { app = "a" } }, spec = { containers = [{ name = "app", image = "app:RELEASE" }] }
				} }
			}`,
		kind: "rc", patch: `{"spec":{"minReadySeconds":VALUE}}`, read: "{.spec.minReadySeconds}",
	},
	{
		name: "typed-key", resourceType: "kubernetes_config_map_v1",
		block: `metadata { name = "NAME" }
			data = { mode = "1", release = "RELEASE" }`,
		kind: "configmap", patch: `{"data":{"mode":"VALUE"}}`, read: "{.data.mode}",
	},
	{
		name: "typed-member", resourceType: "kubernetes_pod_disruption_budget_v1",
		block: `metadata {
				name   = "NAME"
				labels = { release = "RELEASE" }
			}
			spec {
				max_unavailable = 1
				selector { match_labels = { app = "a" } }
			}`,
		kind: "pdb", patch: `{"spec":{"maxUnavailable":VALUE}}`, read: "{.spec.maxUnavailable}",
	},
	{
		name: "typed-block", resourceType: "kubernetes_ingress_v1",
		block: `metadata {
				name   = "NAME"
				labels = { release = "RELEASE" }
			}
			spec {
				rule { host = "1" }
			}`,
		kind: "ingress", patch: `{"spec":{"rules":[{"host":"VALUE"}]}}`, read: "{.spec.rules[0].host}",
	},
}

// Each setting that fix gives is pasted into its resource, and the operator's next value must outlast a release.
func TestFixEndsFightsWithOpenTofu(t *testing.T) {
	program, err := exec.LookPath("tofu")
	if err != nil {
		t.Skip("install opentofu and terraform-provider-kubernetes from conda-forge")
	}
	l, folder := startLab(t, controlplane.Options{}), t.TempDir()
	tofu := func(args ...string) {
		t.Helper()
		environment := []string{"CHECKPOINT_DISABLE=1", "KUBE_CONFIG_PATH=" + l.Kubeconfig(ci)}
		command := controlplane.Command{User: ci, Args: append([]string{program, "-chdir=" + folder}, args...), Env: environment}
		if _, err := l.Run(t.Context(), command); err != nil {
			t.Fatal(err)
		}
	}
	settings := map[string]string{}
	write := func(release string) {
		text := "terraform {\n required_providers { kubernetes = { source = \"registry.terraform.io/hashicorp/kubernetes\" } }\n}\n"
		for _, f := range terraformFights {
			block := strings.NewReplacer("NAME", f.name, "RELEASE", release).Replace(f.block)
			text += fmt.Sprintf("resource %q %q {\n%s\n%s\n}\n", f.resourceType, f.name, block, settings[f.name])
		}
		if err := os.WriteFile(filepath.Join(folder, "main.tf"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	deploy := func(release string) { write(release); tofu("apply", "-auto-approve", "-no-color") }
	operate := func(value string) {
		for _, f := range terraformFights {
			patch := strings.ReplaceAll(f.patch, "VALUE", value)
			l.kubectl(controlplane.Operator, "patch "+f.kind+"/"+f.name+" --type=merge --field-manager=operator -p "+patch)
		}
	}

	write("1")
	tofu("init", "-plugin-dir="+filepath.Join(filepath.Dir(program), "..", "plugins"))
	deploy("1")
	operate("2")
	d := l.desk()
	d.run("ingest", l.AuditLog())
	for _, f := range terraformFights {
		id := d.query("FROM findings WHERE kind = 'drift' AND name = '" + f.name + "'").Get("0.finding_id").Str
		fixes := d.run("fix", id, "-o", "json")
		step := gjson.Get(fixes, "@flatten.#.steps|@flatten|#(configure)")
		if !step.Exists() || step.Get("untested").Bool() {
			t.Fatalf("%s has no setting that is meant to be tested:\n%s", f.name, fixes)
		}
		settings[f.name] = step.Get("configure").Str
	}

	operate("3")
	deploy("2")
	for _, f := range terraformFights {
		if got := l.kubectl(admin, "get "+f.kind+"/"+f.name+" -o jsonpath="+f.read); got != "3" {
			t.Errorf("%s is %s, in spite of %s", f.name, got, settings[f.name])
		}
	}
	d.run("ingest", l.AuditLog())
	for _, left := range d.query("FROM findings WHERE state <> 'fixed' AND NOT companion").Array() {
		t.Errorf("still %s: %s", left.Get("state"), left.Get("summary"))
	}
}
