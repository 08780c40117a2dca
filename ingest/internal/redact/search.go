package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// helmRecord stands for the kind of a ConfigMap in which Helm keeps a release.
const helmRecord = "Helm record"

// credentialFields are where other kinds than Secret keep credentials.
var credentialFields = map[string][][]string{
	"Route":       {{"spec", "tls", "key"}},
	"OAuthClient": {{"secret"}, {"additionalSecrets"}},
	helmRecord:    {{"data", "release"}},
}

// search finds the credentials in an object that is no Secret.
type search struct {
	Redactor
	// custom is set for custom resources, which can embed any object, and holdsFiles for those and ConfigMaps.
	custom, holdsFiles bool
	// inPatch is set where a part of an embedded object may come without its kind.
	inPatch bool
}

func (r Redactor) searchIn(object model.Object) search {
	custom := strings.Contains(object.Group, ".") && !strings.HasSuffix(object.Group, ".k8s.io")
	return search{Redactor: r, custom: custom, holdsFiles: custom || object.Resource == "configmaps"}
}

// MayHoldSecrets reports whether an object is a Secret, or of a kind in which one can be embedded.
func MayHoldSecrets(object model.Object) bool {
	return object.IsSecret() || Redactor{}.searchIn(object).holdsFiles
}

// place is where a value lies.
type place struct {
	// kind is that of the nearest object around it that is known to have one, and path leads from there.
	kind string
	path []string
	// result is what lies there after the patch, if that is known.
	result rawjson.Value
}

func rootOf(object model.Object) place {
	switch object.Group + "/" + object.Resource {
	case "route.openshift.io/routes":
		return place{kind: "Route"}
	case "oauth.openshift.io/oauthclients":
		return place{kind: "OAuthClient"}
	case "/configmaps":
		if strings.HasPrefix(object.Name, "sh.helm.release.v1.") {
			return place{kind: helmRecord}
		}
		return place{kind: "ConfigMap"}
	}
	return place{}
}

// partsOf indexes an object by its keys, and a list as a JSON pointer does.
func partsOf(result rawjson.Value) map[string]rawjson.Value {
	parts := map[string]rawjson.Value{}
	for key, value := range result.Members() {
		parts[string(key)] = value
	}
	// Other operations may have moved the items, so beside a Secret only a Secret is believed.
	items := slices.Collect(result.Elements())
	besideSecret := slices.ContainsFunc(items, isSecret)
	for i, item := range items {
		if !besideSecret || isSecret(item) {
			parts[strconv.Itoa(i)] = item
		}
	}
	return parts
}

func (s search) value(at place, value rawjson.Value) rawjson.Value {
	fields := credentialFields[at.kind]
	switch {
	case slices.ContainsFunc(fields, func(path []string) bool { return slices.Equal(path, at.path) }):
		return s.whole(value)
	case value.IsString():
		return s.text(at, value)
	case fields == nil && !s.inPatch && !s.suspects(value):
		return value
	case isSecret(value), s.inPatch && value.IsObject() && len(at.path) > 0 && patchesSecret(at, value):
		return s.secret(nil, value)
	}
	kind := value.Get("kind")
	embedded := cmp.Or(kind.String(), at.result.Get("kind").String())
	if embedded != "" && len(at.path) > 0 {
		at = place{kind: embedded, result: at.result}
	}
	s.inPatch = s.inPatch && value.IsObject() // the items of a list are always sent whole
	results := partsOf(at.result)
	return value.Map(func(key []byte, child rawjson.Value) rawjson.Value {
		switch name := string(key); {
		case name == "items" && kind.Is("SecretList"):
			return child.Map(func(_ []byte, item rawjson.Value) rawjson.Value { return s.secret(nil, item) })
		case name == "stringData" && s.custom && child.IsObject():
			return s.secret([]string{name}, child)
		case name == "patch" && value.Get("target", "kind").Is("Secret"): // as kustomize and Flux write one
			return s.whole(child)
		default:
			return s.value(place{at.kind, append(slices.Clip(at.path), name), results[name]}, child)
		}
	})
}

// isSecret tells a Secret from a reference to one.
func isSecret(object rawjson.Value) bool {
	return object.Get("kind").Is("Secret") &&
		(object.Get("data").IsObject() || object.Get("stringData").IsObject() || object.Get("metadata", "annotations").IsObject())
}

// patchesSecret reports whether a part of a patch lands on an embedded Secret. Where the
// result is not known, it does if it has only a Secret's fields, and values as a Secret has them.
func patchesSecret(at place, part rawjson.Value) bool {
	if at.result != nil || part.Get("kind") != nil {
		return isSecret(at.result)
	}
	for key := range part.Members() {
		name := string(key)
		if !slices.Contains(plainFields, name) && name != "metadata" && name != "data" && name != "stringData" {
			return false
		}
	}
	for _, value := range part.Get("data").Members() {
		// Short words such as "true" are base64 too, but not of text.
		const longWord = 12
		plain, err := base64.StdEncoding.AppendDecode(nil, value.Text())
		if err == nil && len(plain) > 0 && (utf8.Valid(plain) || len(plain) >= longWord) {
			return true
		}
	}
	return part.Get("stringData").IsObject()
}

var (
	// copyingKey matches the annotations in which deployers keep what they last sent.
	copyingKey = lazyRegexp(`(?i)(last-?applied[^/]*|[/.](applied|original|original-diff|manifest))$`)
	// secretKind and secretValues match a Secret's manifest, in JSON or YAML.
	secretKind   = lazyRegexp(`kind\\*["']?\s*:\s*\\*["']?Secret\b`)
	secretValues = lazyRegexp(`\b(data|stringData)\\*["']?\s*:`)
)

// What the texts that hold credentials begin or end with.
const (
	privateKey  = "PRIVATE KEY-----"
	encodedPEM  = "LS0tLS1CRUdJTi"
	encodedGzip = "H4sI"
)

func (s search) text(at place, value rawjson.Value) rawjson.Value {
	key, hasCredentials := "", credentialFields[at.kind] != nil
	if len(at.path) > 0 {
		key = at.path[len(at.path)-1]
	}
	switch {
	case !hasCredentials && !s.suspects(value), value.Is(""):
		return value
	case key == model.LastAppliedAnnotation:
		s.inPatch = false
		return s.lastApplied(value, func(manifest rawjson.Value) rawjson.Value { return s.value(place{kind: at.kind}, manifest) })
	case hasCredentials && copyingKey().MatchString(key),
		at.kind == "ConfigMap" && key == "release" && bytes.HasPrefix(value[1:], []byte(encodedGzip)), // Helm's, under any name
		holdsPrivateKey(value),
		secretKind().Match(value.Text()) && secretValues().Match(value.Text()):
		return s.whole(value)
	default:
		return value
	}
}

func holdsPrivateKey(value rawjson.Value) bool {
	if bytes.HasPrefix(value[1:], []byte(encodedPEM)) {
		value, _ = base64.StdEncoding.AppendDecode(nil, value.Text()) // what decodes before a mistake counts too
	}
	return bytes.Contains(value, []byte(privateKey))
}

// suspects is the quick test that spares nearly every body a walk.
func (s search) suspects(text []byte) bool {
	has := func(mark string) bool { return bytes.Contains(text, []byte(mark)) }
	return mentionsKind(text, "Secret") || has(privateKey) ||
		s.holdsFiles && (has(encodedPEM) || has(encodedGzip)) ||
		s.custom && (has("stringData") || mentionsKind(text, "Route") || mentionsKind(text, "OAuthClient"))
}

func mentionsKind(text []byte, kind string) bool {
	for {
		before, after, found := bytes.Cut(text, []byte(kind))
		if !found {
			return false
		}
		if bytes.HasSuffix(bytes.TrimRight(before, `\"': `), []byte("kind")) {
			return true
		}
		text = after
	}
}
