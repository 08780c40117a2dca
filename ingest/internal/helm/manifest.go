package helm

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/redact"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Memo remembers the documents that were sealed last, under one key. Most come again: in their
// revision's second write, and in the next revision. Its zero value is ready, and safe for concurrent use.
type Memo struct {
	mutex  sync.Mutex
	sealed map[documentDigest][]model.ReleasedObject
	size   int
}

type documentDigest [sha256.Size]byte

func (m *Memo) recall(digest documentDigest) (objects []model.ReleasedObject, known bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	objects, known = m.sealed[digest]
	return objects, known
}

func (m *Memo) remember(digest documentDigest, size int, objects []model.ReleasedObject) {
	const mostKept = 2 << 20
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.sealed == nil || m.size > mostKept {
		m.sealed, m.size = map[documentDigest][]model.ReleasedObject{}, 0
	}
	m.sealed[digest] = objects
	m.size += len(digest) + size
}

// sealManifest splits a release's manifest into objects.
func (m *Memo) sealManifest(
	manifest []byte, release model.Application, redactor redact.Redactor, resourceOf func(kind string) string,
) (objects []model.ReleasedObject) {
	reader := kyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifest)))
	for {
		document, err := reader.Read()
		if err != nil {
			return objects
		}
		digest := sha256.Sum256(append([]byte(release.Namespace+"/"+release.Name+"\n"), document...))
		sealed, known := m.recall(digest)
		if !known {
			sealed = sealDocument(document, release, redactor, resourceOf)
			m.remember(digest, len(document), sealed)
		}
		objects = append(objects, sealed...)
	}
}

func sealDocument(
	document []byte, release model.Application, redactor redact.Redactor, resourceOf func(kind string) string,
) []model.ReleasedObject {
	var objects []model.ReleasedObject
	seal := model.Sealer(redactor.Key)
	for _, body := range bodiesIn(document) {
		group, _, grouped := strings.Cut(body.Get("apiVersion").String(), "/")
		if !grouped {
			group = ""
		}
		object := model.Object{Group: group, Resource: resourceOf(body.Get("kind").String()), Name: body.Get("metadata", "name").String()}
		if object.Name == "" || object.Resource == "" {
			continue
		}
		s := sealer{seal: seal, builtIn: !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")}
		sealed := model.Value(s.object(redactor.Object(object, body), release))
		// Only the API server knows which kinds have a namespace. What it never heard of gets no history.
		for _, object.Namespace = range []string{cmp.Or(body.Get("metadata", "namespace").String(), release.Namespace), ""} {
			if object.Namespace != "" ||
				!slices.Contains(namespacedGroups, group) && (group != "" || slices.Contains(clusterWideCore, object.Resource)) {
				objects = append(objects, model.ReleasedObject{Object: object, Manifest: sealed})
			}
		}
	}
	return objects
}

var (
	namespacedGroups = []string{"apps", "batch", "autoscaling", "policy"}
	clusterWideCore  = []string{"namespaces", "nodes", "persistentvolumes"}
)

// bodiesIn skips what does not parse, which was never deployed.
func bodiesIn(document []byte) []rawjson.Value {
	text, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil
	}
	body := rawjson.Value(text)
	if body.Get("items").IsArray() && body.Get("metadata", "name") == nil {
		return slices.Collect(body.Get("items").Elements())
	}
	return []rawjson.Value{body}
}

type sealer struct {
	seal func(text string, isString bool) model.Value
	// builtIn is set for the kinds whose quantities the API server respells.
	builtIn bool
}

// object seals all but the object's identity, and adds the marks that Helm adds as it sends it.
func (s sealer) object(body rawjson.Value, release model.Application) rawjson.Value {
	return body.Map(func(key []byte, value rawjson.Value) rawjson.Value {
		switch string(key) {
		case "apiVersion", "kind":
			return rawjson.Quote(value.Text())
		case "metadata":
			metadata := with(s.value("", "metadata", value), "name", rawjson.Quote(value.Get("name").Text()))
			labels := with(metadata.Get("labels"), "app.kubernetes.io/managed-by", rawjson.Quote("Helm"))
			annotations := with(metadata.Get("annotations"), "meta.helm.sh/release-name", rawjson.Quote(release.Name))
			annotations = with(annotations, "meta.helm.sh/release-namespace", rawjson.Quote(release.Namespace))
			return with(with(with(metadata, "labels", labels), "annotations", annotations), "namespace", nil)
		}
		return s.value("", string(key), value)
	})
}

// with sets one member of an object, or with nil removes it.
func with(object rawjson.Value, name string, value rawjson.Value) rawjson.Value {
	rebuilt := []byte{'{'}
	for key, member := range object.Members() {
		if string(key) != name {
			rebuilt = rawjson.AppendMember(rebuilt, key, member)
		}
	}
	if value != nil {
		rebuilt = rawjson.AppendMember(rebuilt, name, value)
	}
	return append(rebuilt, '}')
}

var (
	// listKeys identify the items of Kubernetes's lists, and so are part of a path.
	listKeys = []string{"name", "containerPort", "port", "protocol", "mountPath", "devicePath", "ip", "topologyKey", "whenUnsatisfiable"}
	// quantityMaps hold only quantities, and quantityFields are one.
	quantityMaps = []string{
		"limits", "requests", "hard", "capacity", "overhead", "podFixed", "min", "max", "default", "defaultRequest", "maxLimitRequestRatio",
	}
	quantityFields = []string{"emptyDir.sizeLimit", "resourceFieldRef.divisor", "target.averageValue", "target.value"}
	// plainQuantity leaves out exponents, which can make parsing arbitrarily slow.
	plainQuantity = regexp.MustCompile(`^[0-9.]{1,20}[a-zA-Z]{0,2}$`)
	secretHash    = regexp.MustCompile(`^"` + model.RedactedPrefix + `[0-9a-f]{64}"$`)
)

// listItem stands for the name of a list's item.
const listItem = "[]"

// value seals the field called name, of the field called parent.
func (s sealer) value(parent, name string, v rawjson.Value) rawjson.Value {
	text := string(v)
	switch {
	case v.IsArray():
		return v.Map(func(_ []byte, item rawjson.Value) rawjson.Value { return s.value(name, listItem, item) })
	case v.IsObject():
		return v.Map(func(key []byte, member rawjson.Value) rawjson.Value { return s.value(name, string(key), member) })
	case parent == listItem && slices.Contains(listKeys, name), secretHash.Match(v),
		// The server stores these as nothing at all, so there would be nothing to compare a hash with.
		text == "null", text == `""`, text == "0", text == "false":
		return v
	case v.IsString():
		text = v.String()
	}
	isQuantity := slices.Contains(quantityMaps, parent) || slices.Contains(quantityFields, parent+"."+name)
	if s.builtIn && isQuantity && plainQuantity.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			quantity.RoundUp(resource.Milli)
			return rawjson.Value(s.seal(quantity.String(), true))
		}
	}
	return rawjson.Value(s.seal(text, v.IsString()))
}
