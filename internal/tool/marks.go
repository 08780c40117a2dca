package tool

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Marks are the labels and annotations that a tool puts on objects.
type Marks struct {
	// Read returns the application that an object is marked with.
	Read func(body model.Value) model.Application
	// Names say which application an object belongs to.
	Names []model.Path
	// Notes say more of a deploy, and change with each.
	Notes []model.Path
	// Triggers ask the tool to run. Each also stands for the keys that begin with it.
	Triggers []model.Path
	// Carried are added to each manifest by the tool. Only the live object tells their values.
	Carried []model.Path
	// Options are the keys of the annotations by which a manifest tells the tool how to deploy it.
	Options []string
}

// PlainAnnotations lists the tools' annotations that hold only names and options, and so are safe to keep of a Secret.
func PlainAnnotations() (keys []string) {
	for _, t := range table {
		keys = append(keys, t.Marks.Options...)
		for _, path := range slices.Concat(t.Marks.Names, t.Marks.Notes, t.Marks.Carried) {
			if path.Parent().Key() == "annotations" {
				keys = append(keys, path.Key())
			}
		}
	}
	return keys
}

// ApplicationOf reads the marks by which the tool knows an object for its own, from the first body that has them.
func (t *Tool) ApplicationOf(bodies ...model.Value) model.Application {
	if t.Marks.Read == nil {
		return model.Application{}
	}
	for _, body := range bodies {
		if found := t.Marks.Read(body); found.Name != "" {
			return found
		}
	}
	return model.Application{}
}

// Deployer names one of the tool's applications. It is empty for a tool that has none.
func (t *Tool) Deployer(application model.Application) model.DeployerName {
	return model.NameDeployer(t.Unit, application)
}

// DeployerOf names the application that an object is marked with.
func (t *Tool) DeployerOf(bodies ...model.Value) model.DeployerName {
	return t.Deployer(t.ApplicationOf(bodies...))
}

// Gather joins one list of paths from every tool.
func Gather(list func(*Tool) []model.Path) (paths []model.Path) {
	for _, t := range table {
		paths = append(paths, list(t)...)
	}
	return paths
}

func labelPath(key string) model.Path      { return model.FieldPath("metadata", "labels", key) }
func annotationPath(key string) model.Path { return model.FieldPath("metadata", "annotations", key) }

func label(body model.Value, key string) string      { return mark(body, "labels", key) }
func annotation(body model.Value, key string) string { return mark(body, "annotations", key) }

func mark(body model.Value, among, key string) string {
	// Most objects have few of the marks, and looking for a word costs far less than following a path. JSON may escape a slash.
	if !strings.Contains(string(body), key[strings.LastIndexByte(key, '/')+1:]+`"`) {
		return ""
	}
	return field(body, "metadata", among, key).Str
}

// field descends through map keys, which may hold dots.
func field(body model.Value, keys ...string) gjson.Result {
	found := gjson.Result{Raw: string(body)}
	for _, key := range keys {
		found = gjson.Get(found.Raw, gjson.Escape(key))
	}
	return found
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.Str)
	}
	return all
}

// timeOf is zero for what is no plausible time.
func timeOf(text gjson.Result) time.Time {
	at, err := time.Parse(time.RFC3339, text.Str)
	if err != nil || at.Year() < 1971 || at.Year() > 2200 {
		return time.Time{}
	}
	return at.UTC()
}
