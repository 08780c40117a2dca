package replay

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Send returns what the server stores after a patch, or an apply without force.
func (w Writer) Send(live object.Document, method model.Method, body model.Value) (next object.Document, err error) {
	if method == model.MethodApply {
		next, err = w.Apply(live, body, false)
	} else {
		next, err = w.patched(live, method, body)
	}
	if err != nil {
		return live, err
	}
	next.Body = w.Stored(live.Body, w.Decoded(object.Split(next.Body).Body))
	return next, nil
}

func (w Writer) patched(live object.Document, method model.Method, patch model.Value) (object.Document, error) {
	body, err := w.Patch(live, patch, method)
	if err != nil {
		return live, err
	}
	entries, err := w.Update(live, w.Decoded(body))
	return object.Document{Body: body, Entries: entries}, err
}
