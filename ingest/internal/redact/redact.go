// Package redact replaces the values of Secrets, and other credentials, by keyed
// hashes, which still show that a value changed or was put back.
//
// A value is hashed because of where it stands or what it is, never because of its
// neighbours: those change, and the value would then appear, and look changed.
package redact

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-openapi/jsonpointer"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Redactor hashes with one key.
type Redactor struct {
	// Key, if empty, stands for a random one, since an unkeyed hash of a password can be guessed.
	Key []byte
	// Again is set for bodies that claim to be redacted already. Their hashes stay as they are.
	Again bool
}

var (
	processKey = sync.OnceValue(func() []byte { return []byte(rand.Text()) })
	ownHash    = lazyRegexp(`^(` + model.RedactedPrefix + `[0-9a-f]{64}|` + model.SealedPrefix + `[0-9a-f]{24})$`)
)

// Hash returns the string that stands for a value.
func (r Redactor) Hash(plain []byte) rawjson.Value {
	if r.Again && ownHash().Match(plain) {
		return rawjson.Quote(plain)
	}
	if len(r.Key) == 0 {
		r.Key = processKey()
	}
	mac := hmac.New(sha256.New, r.Key)
	mac.Write(plain)
	return rawjson.Quote(model.RedactedPrefix + hex.EncodeToString(mac.Sum(nil)))
}

// whole hashes a value of any type. Null stays, since in a patch it means removal.
func (r Redactor) whole(value rawjson.Value) rawjson.Value {
	switch {
	case value.IsNull():
		return value
	case value.IsString():
		return r.Hash(value.Text())
	default:
		return r.Hash(value)
	}
}

// Object redacts a whole object, as it was sent or stored.
func (r Redactor) Object(object model.Object, body rawjson.Value) rawjson.Value {
	if object.IsSecret() {
		return r.secret(nil, body)
	}
	return r.searchIn(object).value(rootOf(object), body)
}

// Patch redacts a patch of any type. A patch does not say what kind of thing it
// reaches into, so result, the patched object, is asked where the log has it.
func (r Redactor) Patch(object model.Object, patch, result rawjson.Value) rawjson.Value {
	s, root := r.searchIn(object), rootOf(object)
	root.result = result
	s.inPatch = s.custom && patch.Get("kind") == nil
	merge := func(patch rawjson.Value) rawjson.Value { return s.value(root, patch) }
	if object.IsSecret() {
		merge = func(patch rawjson.Value) rawjson.Value { return r.secret(nil, patch) }
	}
	if !patch.IsArray() {
		return merge(patch)
	}
	return patch.Map(func(_ []byte, operation rawjson.Value) rawjson.Value {
		if !operation.IsObject() {
			return merge(operation)
		}
		return operation.Map(func(key []byte, value rawjson.Value) rawjson.Value {
			switch name, pointer := string(key), operation.Get("path"); {
			case value.IsString() && (name == "op" || name == "path" || name == "from"):
				return value
			case name == "value" && pointer.IsString():
				return r.pointedAt(pointer.String(), value, merge)
			default:
				return r.whole(value)
			}
		})
	})
}

// pointedAt redacts the value of a JSON patch's operation as a part of the merge patch that would put it there.
func (r Redactor) pointedAt(pointer string, value rawjson.Value, merge func(rawjson.Value) rawjson.Value) rawjson.Value {
	const deepest = 100
	path := strings.Split(pointer, "/")
	if path[0] != "" || len(path) > deepest {
		return r.whole(value)
	}
	path = path[1:]
	var patch []byte
	for i := range path {
		path[i] = jsonpointer.Unescape(path[i])
		patch = rawjson.AppendMember(append(patch, '{'), path[i], nil)
	}
	patch = append(append(patch, value...), strings.Repeat("}", len(path))...)
	if redacted := merge(patch).Get(path...); redacted != nil {
		return redacted
	}
	return r.whole(value)
}

// lastApplied redacts the manifest in a last-applied annotation and keeps it
// as JSON text, because it tells what a client-side applier intends.
func (r Redactor) lastApplied(annotation rawjson.Value, redact func(rawjson.Value) rawjson.Value) rawjson.Value {
	text := annotation.Text()
	manifest, ok := rawjson.Parse(text)
	if !ok || !manifest.IsObject() {
		return r.whole(annotation)
	}
	ending := text[len(bytes.TrimRight(text, "\n")):]
	return rawjson.Quote(slices.Concat(redact(manifest.Compact()), ending))
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
