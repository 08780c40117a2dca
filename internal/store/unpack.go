package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// record is one observation as it lies in a chunk.
type record struct {
	line         uint64
	file, header []byte
	model.Bodies
	// digested is the part of the record that leaves out its source.
	digested []byte
}

func (c *Chunk) records() ([]record, error) {
	// The decoder is quicker with some room to spare.
	raw, err := c.decompress(make([]byte, 0, c.RawSize+64))
	if err != nil {
		return nil, err
	}
	return c.split(raw)
}

func (c *Chunk) split(raw []byte) ([]record, error) {
	records := make([]record, 0, c.count)
	intact := len(raw) == c.RawSize
	number := func() uint64 {
		n, size := binary.Uvarint(raw)
		intact, raw = intact && size > 0, raw[max(size, 0):]
		return n
	}
	field := func() (field []byte) {
		length := number()
		intact = intact && length <= uint64(len(raw))
		if intact {
			field, raw = raw[:length], raw[length:]
		}
		return field
	}
	// Nothing writes to raw again, so the bodies need no copy.
	value := func(b []byte) model.Value { return model.Value(unsafe.String(unsafe.SliceData(b), len(b))) }
	for intact && len(raw) > 0 {
		r := record{line: number(), file: field()}
		rest := raw
		r.header, r.Request, r.Response = field(), value(field()), value(field())
		r.digested = rest[:len(rest)-len(raw)]
		records = append(records, r)
	}
	if !intact {
		return nil, c.damaged(errors.New("a record is cut off"))
	}
	return records, nil
}

// eagerSize is the most raw evidence that Unpack holds in memory at once.
const eagerSize = 16 << 20

// Period selects observations by when they were received. A zero time is no bound.
type Period struct{ After, Until time.Time }

func (p Period) holds(t time.Time) bool {
	return (p.After.IsZero() || t.After(p.After)) && (p.Until.IsZero() || !t.After(p.Until))
}

// Unpack returns the observations of a period in an object's loaded chunks.
// Where they are many, their bodies are Deferred.
func Unpack(object model.Object, chunks []*Chunk, period Period) ([]model.Observation, error) {
	size, count := 0, 0
	for _, chunk := range chunks {
		size, count = size+chunk.RawSize, count+chunk.count
	}
	var (
		observations = make([]model.Observation, 0, count)
		headers      = headerReaders.Get().(headerReader)
		recent       recentChunks
		file         string
	)
	defer headerReaders.Put(headers)
	for _, chunk := range chunks {
		records, err := chunk.records()
		if err != nil {
			return nil, err
		}
		if len(headers) > 4096 {
			clear(headers)
		}
		for i, r := range records {
			header := unsafe.String(unsafe.SliceData(r.header), len(r.header))
			if period != (Period{}) && !period.holds(receivedAt(header)) {
				continue
			}
			observations = append(observations, model.Observation{})
			o := &observations[len(observations)-1]
			if err := headers.read(header, o); err != nil {
				return nil, chunk.damaged(err)
			}
			if file != string(r.file) {
				file = string(r.file)
			}
			o.Object, o.Source = object, model.Source{File: file, Line: int64(r.line)}
			if size <= eagerSize {
				o.Bodies = r.Bodies
				continue
			}
			if cmp.Or(r.Request, r.Response) != model.Absent {
				o.Deferred = func() model.Bodies { return recent.bodies(chunk, i) }
			}
		}
	}
	return observations, nil
}

// recentChunks keeps the chunks that were last asked for decompressed, up to eagerSize.
type recentChunks struct {
	mutex   sync.Mutex
	records map[*Chunk][]record
	order   []*Chunk
	size    int
}

func (r *recentChunks) bodies(chunk *Chunk, index int) model.Bodies {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.records[chunk] == nil {
		for len(r.order) > 2 && r.size+chunk.RawSize > eagerSize {
			r.size -= r.order[0].RawSize
			delete(r.records, r.order[0])
			r.order = r.order[1:]
		}
		if r.records == nil {
			r.records = map[*Chunk][]record{}
		}
		r.records[chunk], _ = chunk.records() // Unpack has read these very bytes
		r.order, r.size = append(r.order, chunk), r.size+chunk.RawSize
	}
	// Copies, so that a value which the analysis keeps does not pin its whole chunk.
	bodies := r.records[chunk][index].Bodies
	return model.Bodies{
		Request:  model.Value(strings.Clone(string(bodies.Request))),
		Response: model.Value(strings.Clone(string(bodies.Response))),
	}
}
