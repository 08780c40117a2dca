package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// headerWriter spells observations without their sources, exactly as encoding/json does, in a quarter of the time.
// The bytes feed their digests, so they are part of the format.
type headerWriter struct {
	text []byte
	err  error
	// lastUser is an observation whose groups and extras are spelt in userText. The next mostly has the same.
	lastUser *model.Observation
	userText []byte
}

// spell returns text that is valid until the next call.
func (w *headerWriter) spell(o *model.Observation) ([]byte, error) {
	w.text = append(w.text[:0], `{"kind":`...)
	w.quote(string(o.Kind))
	w.text = append(w.text, `,"source":{}`...)
	w.time("received", o.Received)
	if !o.Completed.IsZero() {
		w.time("completed", o.Completed)
	}
	w.string("auditID", o.AuditID)
	w.string("verb", string(o.Verb))
	w.string("version", o.Version)
	w.string("subresource", o.Subresource)
	w.string("level", o.Level)
	w.flag("truncated", o.Truncated)
	w.flag("reviewed", o.Reviewed)
	w.string("username", o.Username)
	w.string("impersonator", o.Impersonator)
	w.string("userAgent", o.UserAgent)
	w.string("sourceIP", o.SourceIP)
	w.user(o)
	w.flag("queryLost", o.QueryLost)
	w.string("fieldManager", o.FieldManager)
	encodeIf(w, o.Force != nil, "force", o.Force)
	w.flag("strict", o.Strict)
	w.flag("selective", o.Selective)
	w.flag("dryRun", o.DryRun)
	if o.Code != 0 {
		w.key("code")
		w.text = strconv.AppendInt(w.text, int64(o.Code), 10)
	}
	encodeIf(w, len(o.Conflicts) > 0, "conflicts", o.Conflicts)
	encodeIf(w, len(o.Objections) > 0, "objections", o.Objections)
	encodeIf(w, len(o.Webhooks) > 0, "webhooks", o.Webhooks)
	w.string("message", o.Message)
	w.flag("removed", o.Removed)
	w.string("uid", o.UID)
	w.version("resourceVersion", o.ResourceVersion)
	w.version("basedOn", o.BasedOn)
	encodeIf(w, o.Release != nil, "release", o.Release)
	w.text = append(w.text, '}')
	return w.text, w.err
}

func (w *headerWriter) user(o *model.Observation) {
	if w.lastUser != nil && shareUser(o, w.lastUser) {
		w.text = append(w.text, w.userText...)
		return
	}
	start := len(w.text)
	encodeIf(w, len(o.Groups) > 0, "groups", o.Groups)
	encodeIf(w, len(o.Extra) > 0, "extra", o.Extra)
	encodeIf(w, len(o.ImpersonatorExtra) > 0, "impersonatorExtra", o.ImpersonatorExtra)
	w.lastUser, w.userText = o, append(w.userText[:0], w.text[start:]...)
}

func shareUser(a, b *model.Observation) bool {
	same := func(a, b map[string][]string) bool { return maps.EqualFunc(a, b, slices.Equal) }
	return slices.Equal(a.Groups, b.Groups) && same(a.Extra, b.Extra) && same(a.ImpersonatorExtra, b.ImpersonatorExtra)
}

func (w *headerWriter) key(name string) {
	w.text = append(w.text, `,"`...)
	w.text = append(w.text, name...)
	w.text = append(w.text, `":`...)
}

func (w *headerWriter) time(name string, at time.Time) {
	w.key(name)
	text, err := at.AppendText(append(w.text, '"'))
	w.text, w.err = text, cmp.Or(w.err, err)
	w.text = append(w.text, '"')
}

// The methods below leave out a zero value.

func (w *headerWriter) flag(name string, set bool) {
	if set {
		w.key(name)
		w.text = append(w.text, "true"...)
	}
}

func (w *headerWriter) version(name string, n uint64) {
	if n != 0 {
		w.key(name)
		w.text = strconv.AppendUint(w.text, n, 10)
	}
}

func (w *headerWriter) string(name, value string) {
	if value != "" {
		w.key(name)
		w.quote(value)
	}
}

func (w *headerWriter) quote(value string) {
	for _, c := range []byte(value) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			encode(w, value)
			return
		}
	}
	w.text = append(w.text, '"')
	w.text = append(w.text, value...)
	w.text = append(w.text, '"')
}

func encodeIf[Value any](w *headerWriter, present bool, name string, value Value) {
	if present {
		w.key(name)
		encode(w, value)
	}
}

func encode[Value any](w *headerWriter, value Value) {
	buffer := bytes.NewBuffer(w.text)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	w.err = cmp.Or(w.err, encoder.Encode(value))
	w.text = bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
