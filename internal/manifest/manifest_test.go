package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"

func places(manifests []Manifest) (all []string) {
	for _, m := range manifests {
		all = append(all, fmt.Sprintf("%s/%s %s:%d", m.Kind, m.Name, filepath.Base(m.Source.File), m.Source.Line))
	}
	return all
}

func TestReadsWhatToolsPrint(t *testing.T) {
	const object = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}`
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll("---\n"+settings, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"helm template": {"---\n# Source: empty.yaml\n--- # next\n# Source: cm.yaml\n" + settings + "---\n", []string{"ConfigMap/settings stdin:5"}},
		"a registry":    {"Pulled: example.com/shop:1\nDigest: sha256:5e\n---\n" + settings, []string{"ConfigMap/settings stdin:4"}},
		"a List":        {`{"apiVersion":"v1","kind":"List","items":[` + object + `]}`, []string{"Secret/a stdin:1"}},
		"JSON stream":   {object + "\n\n" + object, []string{"Secret/a stdin:1", "Secret/a stdin:3"}},
		"PowerShell":    {powerShell, []string{"ConfigMap/settings stdin:2"}},
		"dashes inside": {settings + "data:\n  text: |\n    ---\n    more\n", []string{"ConfigMap/settings stdin:1"}},
		"generateName":  {"apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: run-}\n", []string{"Job/run-xxxxx stdin:1"}},
	} {
		manifests, err := Read([]string{"-"}, strings.NewReader(c.text), nil)
		if got := places(manifests); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestErrorsGiveTheLineAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		settings + "---\n" + settings + "data:\n  a: b: hunter2\n": "stdin:11: not valid YAML: mapping values are not allowed",
		settings + "data:\n  a: *hunter2\n":                        "stdin:1: not valid YAML: quote values",
		settings + "data:\n  a: {{ .Values.hunter2 }}\n":           "helm template",
		"\nreplicas: 3\n":                "stdin:2: this is not a Kubernetes object",
		"hunter2\n":                      "stdin:1: this is not a Kubernetes object",
		"apiVersion: v1\nkind: Secret\n": "has no metadata.name",
		"apiVersion: v1\nkind: Secret\nmetadata: {name: 123}\n": "metadata.name cannot be a number",
	} {
		_, err := Read([]string{"-"}, strings.NewReader(text), nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestFolders(t *testing.T) {
	root := t.TempDir()
	save := func(name, text string) {
		t.Helper()
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("shop/cm.yml", settings)
	save("README.md", "# Not a manifest")
	save(".github/ci.yaml", "on: push")
	manifests, err := Read([]string{root}, nil, nil)
	if got := places(manifests); err != nil || !slices.Equal(got, []string{"ConfigMap/settings cm.yml:1"}) {
		t.Errorf("got %v, %v", got, err)
	}
	save("shop/kustomization.yaml", "resources: [cm.yml]")
	save("shop/values.yaml", "replicas: 2")
	var said []string
	manifests, err = Read([]string{root}, nil, func(word string) { said = append(said, word) })
	if err != nil || len(manifests) != 1 || len(said) != 2 || !strings.Contains(said[0], "kustomize build") {
		t.Errorf("passing over two files gave %d manifests, %q and %v", len(manifests), said, err)
	}
	save("shop/Chart.yaml", "name: shop")
	if _, err := Read([]string{root}, nil, nil); err == nil || !strings.Contains(err.Error(), "helm template") {
		t.Errorf("a folder that needs rendering gave %v", err)
	}
}

func TestASecretThatNoServerCanRead(t *testing.T) {
	for members, readable := range map[string]bool{
		`"data":{"a":"YQ=="}`: true, `"data":{"a":"hunter 2"}`: false, `"stringData":{"a":2}`: false,
	} {
		manifests, err := Read([]string{"-"}, strings.NewReader(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},`+members+`}`), nil)
		if err != nil || (manifests[0].UnreadableSecret() == "") != readable {
			t.Errorf("%s: %v, %v", members, manifests, err)
		}
	}
}
