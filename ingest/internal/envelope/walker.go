// Package envelope finds the audit events and the objects in a piece of input,
// whatever a platform or a log shipper wrapped them in.
package envelope

import (
	"bytes"
	"unicode/utf8"

	"github.com/fieldtrail/fieldtrail/ingest/internal/frame"
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// Sink takes what a Walker finds. What it is given is valid until it returns.
type Sink interface {
	Event(line int64, event *Event)
	// Object takes a compact Kubernetes object that has its kind and apiVersion.
	Object(line int64, object rawjson.Value)
	// SnapshotLine takes a compact line of fieldtrail's own snapshot files.
	SnapshotLine(line int64, record rawjson.Value)
	// Part takes a part of an entry that was split, for WalkParts. It shares no memory.
	Part(part Part)
	Reject(line int64, reason reject.Reason)
	// Extent takes an export's word on whether it is whole: the cause if it is not, and else nothing.
	Extent(cause string)
	// Foreign counts a record of a known envelope that is not about audit events.
	Foreign()
	// EmptyList counts a known envelope that holds no records.
	EmptyList()
	// Warn takes a clause about the file, such as "is not valid UTF-8".
	Warn(clause string)
}

// maxNesting is how many envelopes and lists may surround an event.
const maxNesting = 24

// Walker unwraps pieces, one at a time.
type Walker struct {
	Sink Sink
	// Format, if set, is the only envelope that is accepted around events.
	Format string
	// File is the name of what is being walked. In a support bundle it tells the objects' kind.
	File string

	piece   frame.Piece
	text    []byte // the piece's, as JSON
	counted int    // how far into it line is up to date
	line    int64
	// embedded is set within log messages and prefixed lines. An object there
	// is something that a program printed, not a snapshot.
	embedded bool
	cluster  string // the id that the envelopes around the current record give
	claimed  bool   // an envelope of Format surrounds the current record
	depth    int
	records  [maxNesting + 1]rawjson.Object
	event    Event
	damaged  []byte
}

// Damaged is what is left of the record that is being rejected, if it is JSON that does not parse.
func (w *Walker) Damaged() []byte { return w.damaged }

// Walk passes what the piece holds to the sink.
func (w *Walker) Walk(piece frame.Piece) {
	w.piece, w.text, w.counted, w.line = piece, piece.Text, 0, piece.Line
	if piece.Lost != "" {
		w.rejectDamaged(piece.Text, piece.Lost)
		return
	}
	if piece.Remainder {
		w.remainder()
		return
	}
	if !utf8.Valid(w.text) {
		w.Sink.Warn("is not valid UTF-8, so some characters were replaced; export it again as UTF-8")
		w.text = bytes.ToValidUTF8(w.text, []byte("\ufffd"))
	}
	if piece.YAML {
		var reason reject.Reason
		w.text, reason = yamlToJSON(w.text)
		if reason != "" {
			w.line += int64(linesAboveItem(piece.Text))
			w.reject(reason)
			return
		}
	}
	if piece.Message {
		w.messageText(w.text)
	} else if !w.walkText(w.text) {
		w.reject(reject.Text)
	}
}

// remainder reads what a divided document holds besides its records.
func (w *Walker) remainder() {
	var rest rawjson.Object
	if rest.Scan(w.text) != nil {
		return
	}
	for _, e := range envelopes {
		if e.extent != nil {
			e.extent(w, &rest)
		}
	}
}

func (w *Walker) emit() {
	w.event.Cluster = w.cluster
	w.Sink.Event(w.line, &w.event)
}

// walkDecoded walks text that was packed inside a string.
func (w *Walker) walkDecoded(text []byte) {
	if !w.walkText(bytes.ToValidUTF8(text, []byte("\ufffd"))) {
		w.reject(reject.Unrecognised)
	}
}

func (w *Walker) reject(reason reject.Reason) { w.Sink.Reject(w.line, reason) }

// moveTo brings line up to a part of the piece. Text that was unquoted is not
// part of it, and stays on the line of its string.
func (w *Walker) moveTo(part []byte) {
	offset := cap(w.text) - cap(part)
	if offset > w.counted && offset < len(w.text) && len(part) > 0 && &w.text[offset] == &part[0] {
		w.line += int64(bytes.Count(w.text[w.counted:offset], []byte("\n")))
		w.counted = offset
	}
}

// walkText walks the JSON values in text, and reports whether there were any,
// sound or not. Other text may surround them, such as a time or a node's name.
func (w *Walker) walkText(text []byte) (found bool) {
	was := w.embedded
	defer func() { w.embedded = was }()
	for {
		text = bytes.TrimLeft(text, ", \t\r\n")
		if !w.startsValue(text) {
			start := bytes.Index(text, []byte(`{"`))
			if prefix, _, _ := bytes.Cut(text, []byte(`{"`)); bytes.Contains(prefix, []byte(`":`)) {
				w.salvage(text, rawjson.ErrShort) // the tail of a record
				return true
			}
			if start < 0 {
				return found
			}
			text, w.embedded = text[start:], true
		}
		n, err := w.walkJSON(text)
		if err != nil {
			w.salvage(text, err)
			return true
		}
		text, found = text[n:], true
	}
}

// startsValue tells JSON from a prefix such as "[pod/x]" or `{job="audit"}`.
func (w *Walker) startsValue(text []byte) bool {
	if rawjson.Value(text).IsArray() {
		_, ok := rawjson.Parse(text)
		return ok && !w.embedded
	}
	next := rawjson.SkipSpace(text, 1)
	return rawjson.Value(text).IsObject() && (next == len(text) || text[next] == '"' || !w.embedded && text[next] == '}')
}

// embed marks what follows as embedded, until the result is called.
func (w *Walker) embed() (restore func()) {
	was := w.embedded
	w.embedded = true
	return func() { w.embedded = was }
}

// salvage rejects damaged text. If a writer was interrupted and began its next
// event on the same line, that event is kept.
func (w *Walker) salvage(text []byte, err error) {
	w.moveTo(text)
	if start := bytes.LastIndex(text, []byte(frame.EventOpening)); start > 0 {
		if event, ok := rawjson.Parse(text[start:]); ok {
			w.rejectDamaged(text[:start], reject.CutOff)
			w.value(event)
			return
		}
	}
	if bytes.HasSuffix(text, []byte("[Truncated...]")) {
		err = rawjson.ErrShort
	}
	w.rejectDamaged(text, reject.ForJSON(err))
}

func (w *Walker) rejectDamaged(text []byte, reason reject.Reason) {
	w.damaged = text
	w.reject(reason)
	w.damaged = nil
}

// walkJSON validates and walks the array or object that starts text.
func (w *Walker) walkJSON(text []byte) (int, error) {
	if w.depth == maxNesting {
		return 0, rawjson.ErrDepth
	}
	w.moveTo(text)
	w.depth++
	defer func() { w.depth-- }()
	if text[0] == '[' {
		n, err := rawjson.Scan(text)
		if err == nil {
			w.each(text[:n], w.value)
		}
		return n, err
	}
	record := &w.records[w.depth]
	if err := record.Scan(text); err != nil {
		return 0, err
	}
	w.record(record)
	return len(record.Raw), nil
}

// each visits the elements of a list of records.
func (w *Walker) each(list rawjson.Value, visit func(rawjson.Value)) {
	empty := true
	for element := range list.Elements() {
		empty = false
		w.moveTo(element)
		visit(element)
	}
	if empty {
		w.Sink.EmptyList()
	}
}

// value walks a record, a list of records, or a string that holds one.
func (w *Walker) value(value rawjson.Value) {
	switch {
	case value.IsString():
		w.message(value)
	case value.IsObject() || value.IsArray():
		if _, err := w.walkJSON(value); err != nil {
			w.reject(reject.ForJSON(err))
		}
	default:
		w.reject(reject.Unrecognised)
	}
}

// message walks a log message, and reports whether the value was one: a string
// or an object. Logs hold more than audit events, so one about something else is no reject.
func (w *Walker) message(message rawjson.Value) bool {
	w.moveTo(message)
	if message.IsObject() {
		defer w.embed()()
		w.value(message)
	} else if message.IsString() {
		w.messageText(bytes.TrimSpace(message.Text()))
	}
	return message.IsObject() || message.IsString()
}

func (w *Walker) messageText(text []byte) {
	defer w.embed()()
	mayBeEvent := bytes.HasPrefix(text, []byte(`{"`)) || bytes.Contains(text, []byte("auditID"))
	if !mayBeEvent || !w.walkText(text) {
		w.Sink.Foreign()
	}
}

// record gives an object to the first envelope that knows it.
func (w *Walker) record(record *rawjson.Object) {
	claimed, cluster := w.claimed, w.cluster
	defer func() { w.claimed, w.cluster = claimed, cluster }()
	for _, e := range envelopes {
		// Every log may hold bare events, and lists hold events and objects alike.
		isBare := e.format == "" || e == &native && w.Format != SnapshotFormat
		w.claimed = claimed || w.Format == "" || w.Format == e.format
		if (w.claimed || isBare) && w.open(e, record) {
			return
		}
	}
	if w.embedded && (w.depth > 1 || w.piece.Message) {
		w.Sink.Foreign()
	} else {
		w.reject(reject.Unrecognised)
	}
}
