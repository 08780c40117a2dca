package store

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	// A chunk is closed at chunkSize raw bytes. Revisions compress against each
	// other, so it takes at least minRevisions unless that would pass maxChunkSize.
	chunkSize    = 1 << 20
	maxChunkSize = 8 << 20
	minRevisions = 8
)

// Chunk is a run of one object's observations, compressed together.
//
// Its frame holds, for each observation, the line of its source as a uvarint,
// and then four strings, each after its length as a uvarint: the source file,
// the observation as JSON, the request body and the response body.
type Chunk struct {
	Frame
	ObjectID int64
	// First and Last bound the times at which the observations were received.
	First, Last time.Time
	// Sweeps says that all the observations speak for a whole collection. Otherwise none does.
	Sweeps  bool
	RawSize int

	count int
	// digests holds 8 bytes for each observation, by which repeats are known. It is set only until the chunk is stored.
	digests []byte
}

// Digests is a set of observations, known by everything but their source.
type Digests map[uint64]struct{}

// Pack turns one object's observations into chunks. It leaves out repeats and
// those that are known, and returns the rest as packed.
func Pack(objectID int64, observations []*model.Observation, known Digests) (chunks []*Chunk, packed []*model.Observation, err error) {
	slices.SortStableFunc(observations, func(a, b *model.Observation) int { return a.Received.Compare(b.Received) })
	if known == nil {
		known = make(Digests, len(observations))
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)

	var headers headerWriter
	for _, sweeps := range []bool{false, true} {
		var chunk *Chunk
		raw := (*buffer)[:0]
		seal := func() {
			chunk.Frame, chunk.RawSize = compress(raw, chunk.count), len(raw)
			chunks, chunk, raw = append(chunks, chunk), nil, raw[:0]
		}
		for _, o := range observations {
			if o.Sweeps() != sweeps {
				continue
			}
			longer, digest, err := appendRecord(raw, o, &headers)
			if err != nil {
				return nil, nil, err
			}
			if _, repeated := known[digest]; repeated {
				continue
			}
			known[digest] = struct{}{}
			raw, packed = longer, append(packed, o)
			if chunk == nil {
				chunk = &Chunk{ObjectID: objectID, First: o.Received, Sweeps: sweeps}
			}
			chunk.Last = o.Received
			chunk.count++
			chunk.digests = binary.LittleEndian.AppendUint64(chunk.digests, digest)
			if len(raw) >= maxChunkSize || len(raw) >= chunkSize && chunk.count >= minRevisions {
				seal()
			}
		}
		if chunk != nil {
			seal()
		}
		*buffer = raw
	}
	return chunks, packed, nil
}

// Merge joins small, loaded chunks of one object that hold no sweeps.
func Merge(small []*Chunk) (merged []*Chunk, err error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	slices.SortStableFunc(small, func(a, b *Chunk) int { return a.First.Compare(b.First) })
	for len(small) > 0 {
		chunk := &Chunk{ObjectID: small[0].ObjectID, First: small[0].First, Last: small[0].Last}
		raw := (*buffer)[:0]
		for ; len(small) > 0 && len(raw) < chunkSize; small = small[1:] {
			next := small[0]
			if raw, err = next.decompress(raw); err != nil {
				return nil, err
			}
			chunk.Last = clock.Later(chunk.Last, next.Last)
			chunk.count += next.count
		}
		chunk.Frame, chunk.RawSize, *buffer = compress(raw, chunk.count), len(raw), raw
		if chunk.digests, err = chunk.digestsOf(raw); err != nil {
			return nil, err
		}
		merged = append(merged, chunk)
	}
	return merged, nil
}

func (c *Chunk) digestsOf(raw []byte) (digests []byte, err error) {
	records, err := c.split(raw)
	for _, r := range records {
		digests = binary.LittleEndian.AppendUint64(digests, xxhash.Sum64(r.digested))
	}
	return digests, err
}

func appendRecord(raw []byte, o *model.Observation, headers *headerWriter) (longer []byte, digest uint64, err error) {
	header, err := headers.spell(o)
	if err != nil {
		return nil, 0, err
	}
	raw = appendField(binary.AppendUvarint(raw, uint64(o.Source.Line)), o.Source.File)
	start := len(raw)
	raw = appendField(appendField(appendField(raw, header), o.Request), o.Response)
	return raw, xxhash.Sum64(raw[start:]), nil
}

func appendField[Text ~string | ~[]byte](raw []byte, field Text) []byte {
	return append(binary.AppendUvarint(raw, uint64(len(field))), field...)
}
