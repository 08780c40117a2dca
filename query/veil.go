package query

import (
	"reflect"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/credential"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// veiledSource has every typed row that is read from it pass through Hide.
type veiledSource struct {
	Source
	veil *credential.Veil
}

// Behind is the source for a document that will leave its owner's hands. Its typed rows come with their values already
// hidden, so that no sentence or chart that is made of them can show one.
func Behind(veil *credential.Veil, source Source) Source {
	if veil == nil {
		return source
	}
	return veiledSource{source, veil}
}

// unveil undoes Behind. The veil is nil if there was none.
func unveil(source Source) (Source, *credential.Veil) {
	if veiled, ok := source.(veiledSource); ok {
		return veiled.Source, veiled.veil
	}
	return source, nil
}

// Hide copies rows with the veil over all that they hold. It goes by type, so that a new kind of row is covered from the start:
//
//   - a model.Value is that of the nearest model.Object and model.Path around it, and is hidden whole if there is no path;
//   - Message, ChangeCause and each field that quotingFields names is text that may quote one;
//   - a row whose sentences were made of its values words them again.
func Hide[Row any](veil *credential.Veil, rows []Row) []Row {
	if veil != nil {
		hider{veil: veil}.walk(reflect.ValueOf(&rows).Elem(), "")
	}
	return rows
}

// quotingFields hold what the API server, the kubelet or a tool said, or a sentence that may repeat it.
var quotingFields = []string{"Reason", "Why", "Caveats", "Summary"}

// entryFields hold some entries of the lists in the fields Old and New, which come before them.
var entryFields = []string{"LostEntries", "AddedEntries"}

// worded is a row with sentences about its values.
type worded interface{ reword() }

// hider is a veil, and the field that the values at hand belong to.
type hider struct {
	veil    *credential.Veil
	object  model.Object
	path    model.Path
	hasPath bool
	// wholes are that field's values so far, as they are shown.
	wholes []model.Value
}

// walk reports whether it hid a value. It copies each list and pointer on its way, since the caller's rows share them.
func (h hider) walk(value reflect.Value, fieldName string) (hid bool) {
	switch value.Kind() {
	case reflect.String:
		return h.hideString(value, fieldName)
	case reflect.Struct:
		return h.walkStruct(value)
	case reflect.Pointer:
		if !value.IsNil() {
			own := reflect.New(value.Type().Elem())
			own.Elem().Set(value.Elem())
			value.Set(own)
			hid = h.walk(own.Elem(), fieldName)
		}
	case reflect.Slice:
		if value.Len() > 0 {
			value.Set(reflect.AppendSlice(reflect.Zero(value.Type()), value))
		}
		for i := range value.Len() {
			hid = h.walk(value.Index(i), fieldName) || hid
		}
	default:
	}
	return hid
}

func (h hider) hideString(value reflect.Value, fieldName string) (hid bool) {
	text := value.String()
	isValue := value.Type() == reflect.TypeFor[model.Value]()
	switch {
	case isValue && h.hasPath && slices.Contains(entryFields, fieldName):
		value.SetString(string(h.veil.Entries(h.object, h.path, model.Value(text), h.wholes...)))
	case isValue && h.hasPath:
		value.SetString(string(h.veil.Value(h.object, h.path, model.Value(text))))
	case isValue:
		value.SetString(string(h.veil.Whole(model.Value(text))))
	case fieldName == "ChangeCause":
		value.SetString(h.veil.Command(text))
	case fieldName == "Message":
		value.SetString(h.veil.Message(text))
	case slices.Contains(quotingFields, fieldName):
		value.SetString(h.veil.Text(text))
	}
	// Wording a row again would undo what was hidden in its summary alone.
	return value.String() != text && fieldName != "Summary"
}

func (h hider) walkStruct(row reflect.Value) (hid bool) {
	h.locate(row)
	for field, value := range row.Fields() {
		if field.IsExported() {
			hid = h.walk(value, field.Name) || hid
		}
		if field.Name == "Old" || field.Name == "New" {
			h.wholes = append(slices.Clip(h.wholes), model.Value(value.String()))
		}
	}
	if sentences, ok := reflect.TypeAssert[worded](row.Addr()); ok && hid {
		sentences.reword()
	}
	return hid
}

// locate takes the object and the path from a row, or from what it embeds.
func (h *hider) locate(row reflect.Value) {
	for field, value := range row.Fields() {
		switch {
		case field.Type == reflect.TypeFor[model.Path]():
			h.path, h.hasPath = model.Path(value.String()), true
		case field.Type == reflect.TypeFor[model.Object]():
			h.object = model.Object{Group: value.FieldByName("Group").String(), Resource: value.FieldByName("Resource").String()}
		case field.Anonymous && value.Kind() == reflect.Struct, field.Type == reflect.TypeFor[FieldKey]():
			h.locate(value)
		}
	}
}

func (f *Finding) reword() { f.Summary = f.Row().Sentence().String() }
