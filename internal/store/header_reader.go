package store

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// receivedAt reads no more of a header than it must.
func receivedAt(header string) time.Time {
	at, _ := time.Parse(time.RFC3339, gjson.Get(header, "received").Str) // a frame has a checksum
	return at
}

// headerFields gives the index of the observation's field for each JSON name.
var headerFields = sync.OnceValue(func() map[string]int {
	indexes := map[string]int{}
	for field := range reflect.TypeFor[model.Observation]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		indexes[name] = field.Index[0]
	}
	return indexes
})

// headerReader decodes headers member by member, and each distinct member once: they
// mostly repeat, as users, groups and agents do. The observations share what is decoded.
type headerReader map[string]headerMember

var headerReaders = sync.Pool{New: func() any { return headerReader{} }}

type headerMember struct {
	field int
	value reflect.Value
}

func (known headerReader) read(header string, o *model.Observation) (err error) {
	fields := reflect.ValueOf(o).Elem()
	gjson.Parse(header).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "received":
			o.Received, err = time.Parse(time.RFC3339, value.Str)
		case "completed":
			o.Completed, err = time.Parse(time.RFC3339, value.Str)
		case "auditID":
			o.AuditID = strings.Clone(value.Str)
		case "uid":
			o.UID = strings.Clone(value.Str)
		case "basedOn":
			o.BasedOn = value.Uint()
		case "resourceVersion":
			o.ResourceVersion = value.Uint()
		default:
			text := header[key.Index : value.Index+len(value.Raw)]
			member, decoded := known[text]
			if !decoded {
				member.field, decoded = headerFields()[key.Str]
				if !decoded {
					return true
				}
				member.value = reflect.New(fields.Field(member.field).Type()).Elem()
				if err = json.Unmarshal([]byte(value.Raw), member.value.Addr().Interface()); err != nil {
					return false
				}
				known[strings.Clone(text)] = member
			}
			fields.Field(member.field).Set(member.value)
		}
		return err == nil
	})
	return err
}
