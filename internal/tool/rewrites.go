package tool

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// This file reads which fields the options of Kustomize decide. Argo CD and Flux take those options in their own objects.

// kustomizeRewrites reads the options that stand under one key.
func kustomizeRewrites(key string, options gjson.Result) (rewrites []model.Rewrite) {
	for _, patch := range options.Get("patches").Array() {
		rewrites = append(rewrites, model.Rewrite{Setting: key + ".patches", Fields: patchedBy(patch), Adds: true})
	}
	for _, image := range options.Get("images").Array() {
		rewrites = append(rewrites, model.Rewrite{Setting: key + ".images", Fields: imagesNamedBy(image)})
	}
	for _, count := range options.Get("replicas").Array() {
		fields := model.IgnoreRule{
			Kind: "Deployment|StatefulSet|ReplicaSet|ReplicationController", Name: regexp.QuoteMeta(count.Get("name").Str),
			Pointers: []string{"/spec/replicas"},
		}
		rewrites = append(rewrites, model.Rewrite{Setting: key + ".replicas", Fields: fields, Adds: true})
	}
	for option, maps := range map[string]string{"commonLabels": ".labels, .matchLabels, .selector", "commonAnnotations": ".annotations"} {
		for name := range options.Get(option).ForEach {
			fields := model.IgnoreRule{JQ: []string{".. | objects | (" + maps + ") | objects | .[" + quoted(name.Str) + "] | strings"}}
			rewrites = append(rewrites, model.Rewrite{Setting: key + "." + option, Fields: fields, Adds: true})
		}
	}
	slices.SortStableFunc(rewrites, func(a, b model.Rewrite) int { return strings.Compare(a.Setting, b.Setting) })
	return rewrites
}

var tagOrDigest = regexp.MustCompile(`(:[^/:@]*)?(@.*)?$`)

// imagesNamedBy selects the images that an entry changes, under their old name or their new one.
// Flux has a map for the entry, and Argo CD the text OLD=NEW:TAG.
func imagesNamedBy(entry gjson.Result) model.IgnoreRule {
	images := strings.Split(entry.Str, "=")
	if entry.IsObject() {
		images = texts(entry.Get("[name,newName]"))
	}
	for i, image := range images {
		images[i] = regexp.QuoteMeta(tagOrDigest.ReplaceAllString(image, ""))
	}
	named := quoted("^(" + strings.Join(images, "|") + ")([:@]|$)")
	return model.IgnoreRule{JQ: []string{
		".. | objects | (.containers, .initContainers) | arrays | .[] | .image | strings | select(test(" + named + "))",
	}}
}

// patchedBy selects what a JSON patch or a strategic merge patch sets.
func patchedBy(entry gjson.Result) model.IgnoreRule {
	patch := fromYAML(entry.Get("patch").Str)
	fields := targetOf(entry)
	fields.Namespace = "" // it is the one in the manifest, which the controller may replace
	if patch.IsArray() {
		fields.Pointers = texts(patch.Get(`#(op!="test")#.path`))
		return fields
	}
	if !entry.Get("target").Exists() {
		fields.Kind, fields.Name = regexp.QuoteMeta(patch.Get("kind").Str), regexp.QuoteMeta(patch.Get("metadata.name").Str)
	}
	for _, path := range leavesOf("", patch) {
		if !slices.Contains(identity, path) {
			fields.JQ = append(fields.JQ, inJQ(path))
		}
	}
	return fields
}

var identity = []model.Path{
	model.FieldPath("apiVersion"), model.FieldPath("kind"), model.FieldPath("metadata", "name"), model.FieldPath("metadata", "namespace"),
}

// leavesOf lists what a strategic merge patch sets. Without a schema, it takes a list whole unless its items have names.
func leavesOf(at model.Path, patch gjson.Result) (leaves []model.Path) {
	switch {
	case patch.IsObject() && !patch.Get("$patch").Exists():
		for key, value := range patch.ForEach {
			leaves = append(leaves, leavesOf(at.Field(key.Str), value)...)
		}
	case patch.IsArray() && patch.Get("0.name").Exists():
		for _, item := range patch.Array() {
			leaves = append(leaves, leavesOf(at.Item("[name="+quoted(item.Get("name").Str)+"]"), item)...)
		}
	case at != "":
		leaves = append(leaves, at)
	}
	return leaves
}
