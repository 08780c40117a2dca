// Package manifest reads manifests as kubectl does, and knows the file and line of each.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// maxFileSize is far above any rendered chart, and stops a log that is given by mistake.
const maxFileSize = 256 << 20

// Manifest is one object as somebody wants it. Its Body is not redacted.
type Manifest struct {
	schema.GroupVersionKind
	Namespace, Name string
	// Generated is set if the manifest has only a generateName. Name and Body then hold a stand-in for what the server will make of it.
	Generated bool
	// BesideTemplates is set if `helm template` says that it comes from a chart's folder crds.
	BesideTemplates bool
	Body            model.Value
	Source          model.Source
}

// UnreadableSecret says why no server can decode a Secret, such as for a value that is not base64. It quotes no value.
func (m Manifest) UnreadableSecret() string {
	var secret struct {
		Data       map[string][]byte `json:"data"`
		StringData map[string]string `json:"stringData"`
	}
	if m.Group != "" || m.Kind != "Secret" {
		return ""
	}
	switch err := json.Unmarshal([]byte(m.Body), &secret); {
	case err == nil:
		return ""
	case errors.As(err, new(base64.CorruptInputError)):
		return "a value under data is not base64"
	}
	return "a value under data or stringData is no string; quote it"
}

// Read reads files, folders with all beneath them, and for "-" stdin. warn is told of the files that it passes over.
func Read(paths []string, stdin io.Reader, warn func(string)) (manifests []Manifest, err error) {
	for _, path := range paths {
		var found []Manifest
		switch info, statErr := os.Stat(path); {
		case path == "-":
			found, err = read("stdin", stdin)
		case statErr != nil:
			err = fmt.Errorf("cannot read the manifests: %w", statErr)
		case info.IsDir():
			found, err = readFolder(path, warn)
		default:
			found, err = readFile(path)
		}
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, found...)
	}
	return manifests, nil
}

var (
	kustomizations = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
	errUntyped     = errors.New("this is not a Kubernetes object: it lacks apiVersion or kind")
)

func readFolder(root string, warn func(string)) (manifests []Manifest, err error) {
	var files []string
	// The separator lets the walk into a folder that is named by a symbolic link.
	err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("cannot read the manifests: %w", err)
		case strings.HasPrefix(entry.Name(), ".") && filepath.Clean(path) != filepath.Clean(root):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case slices.Contains(kustomizations, entry.Name()):
			warn(fmt.Sprintf("Passed over %s, and read the files beside it as they are. To check what it makes of them: "+
				"kustomize build %s | fieldtrail check -f -", path, filepath.Dir(path)))
		case entry.Name() == "Chart.yaml":
			return fmt.Errorf("%s must be rendered first: helm template RELEASE %[1]s | fieldtrail check -f -", filepath.Dir(path))
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			files = append(files, path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		found, err := readFile(file)
		if errors.Is(err, errUntyped) && strings.Contains(filepath.Base(file), "values") {
			warn(fmt.Sprintf("Passed over %s, which holds values and no manifest.", file))
			continue
		}
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, found...)
	}
	return manifests, nil
}

func readFile(path string) ([]Manifest, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the manifests: %w", err)
	}
	defer file.Close()
	return read(path, file)
}

func read(name string, r io.Reader) (manifests []Manifest, err error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; split it", name, maxFileSize>>20)
	}
	template := ""
	for _, d := range documents(withoutPreamble(text)) {
		source := model.Source{File: name, Line: d.firstLine()}
		body, line, err := d.toJSON()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
		found, err := appendObjects(nil, body, source)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, source.Line, err)
		}
		// A file of several documents is named only above the first.
		template = cmp.Or(d.template(), template)
		for _, m := range found {
			m.BesideTemplates = isBesideTemplates(template)
			manifests = append(manifests, m)
		}
	}
	return manifests, nil
}

// appendObjects takes an object, or a List of them.
func appendObjects(manifests []Manifest, body []byte, source model.Source) ([]Manifest, error) {
	if bytes.Equal(body, []byte("null")) {
		return manifests, nil // a template that rendered to nothing
	}
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace, GenerateName string }
		Items            json.RawMessage
	}
	if err := json.Unmarshal(body, &head); err != nil {
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
			return nil, fmt.Errorf("%s cannot be a %s; quote it, or check the indentation", strings.ToLower(mistyped.Field), mistyped.Value)
		}
		return nil, errors.New("this is not a Kubernetes object")
	}
	version, err := schema.ParseGroupVersion(head.APIVersion)
	var items []json.RawMessage
	switch {
	case head.Kind == "" || head.APIVersion == "":
		return nil, errUntyped
	case err != nil:
		return nil, errors.New("apiVersion must be VERSION or GROUP/VERSION")
	case strings.HasSuffix(head.Kind, "List") && json.Unmarshal(head.Items, &items) == nil:
		for i, item := range items {
			if manifests, err = appendObjects(manifests, item, source); err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return manifests, nil
	case head.Metadata.Name == "" && head.Metadata.GenerateName == "":
		return nil, fmt.Errorf("this %s has no metadata.name", head.Kind)
	}
	found := Manifest{
		GroupVersionKind: version.WithKind(head.Kind), Namespace: head.Metadata.Namespace, Name: head.Metadata.Name,
		Body: model.Value(body), Source: source,
	}
	if found.Name == "" {
		err = found.generateName(head.Metadata.GenerateName)
	}
	return append(manifests, found), err
}

// generateName names the manifest as a server might.
func (m *Manifest) generateName(prefix string) error {
	m.Generated = true
	m.Name = prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + "xxxxx"
	patch, err := json.Marshal(map[string]map[string]string{"metadata": {"name": m.Name}})
	if err != nil {
		return err
	}
	named, err := jsonpatch.MergePatch([]byte(m.Body), patch)
	m.Body = model.Value(named)
	return err
}
