package store

import (
	"context"
	"database/sql"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// partSize is the length of the rows into which a frame is cut. It is part of the format.
const partSize = 1000

// Frame is a run of compressed bytes: the content of a chunk or a checkpoint.
type Frame struct {
	// ID is zero until the frame is stored. IDs grow in order of arrival.
	ID   int64
	Size int
	// data is nil until Load.
	data []byte
}

var (
	buffers      = sync.Pool{New: func() any { return new([]byte) }}
	quickEncoder = newEncoder(zstd.SpeedFastest)
	// farEncoder remembers enough to find a large object's previous revision.
	farEncoder = newEncoder(zstd.SpeedBetterCompression)
	decoder    = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0)) // the option is valid
		return d
	})
)

func newEncoder(level zstd.EncoderLevel) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithWindowSize(4<<20), zstd.WithLowerEncoderMem(true),
			zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), 8))) // the options are valid
		return e
	})
}

// compress makes a frame of some records that resemble each other.
func compress(raw []byte, records int) Frame {
	encoder := quickEncoder
	if records > 1 && len(raw)/records > 256<<10 {
		encoder = farEncoder
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = encoder().EncodeAll(raw, (*buffer)[:0])
	data := slices.Clone(*buffer)
	return Frame{Size: len(data), data: data}
}

// Unload lets go of the bytes of a stored frame.
func (f *Frame) Unload() { f.data = nil }

// decompress appends the frame's content to raw.
func (f *Frame) decompress(raw []byte) ([]byte, error) {
	raw, err := decoder().DecodeAll(f.data, raw)
	if err != nil {
		return nil, f.damaged(err)
	}
	return raw, nil
}

func (f *Frame) damaged(cause error) error {
	return fmt.Errorf("the evidence in frame %d is damaged; ingest the logs into a new database: %w", f.ID, cause)
}

// Load fetches the frames' bytes.
func (tx *Tx) Load(ctx context.Context, frames []*Frame) error {
	if len(frames) == 0 {
		return nil
	}
	ids := make([]int64, len(frames))
	data := make(map[int64][]byte, len(frames))
	for i, frame := range frames {
		ids[i] = frame.ID
		if data[frame.ID] == nil {
			data[frame.ID] = make([]byte, frame.Size)
		}
		frame.data = data[frame.ID]
	}
	var (
		id   int64
		part int
		text sql.RawBytes
	)
	return scan(ctx, tx.conn, `SELECT frame_id, part, data FROM internal.frames WHERE `+amongFrames(ids),
		nil, []any{&id, &part, &text}, func() {
			if frame := data[id]; part*partSize < len(frame) {
				copy(frame[part*partSize:], text)
			}
		})
}

func (tx *Tx) findLastFrame(ctx context.Context) error {
	var last int64
	err := tx.conn.QueryRowContext(ctx, `SELECT coalesce(max(frame_id), 0) FROM internal.frames`).Scan(&last)
	tx.store.lastFrame.Store(last)
	return err
}

func (tx *Tx) addFrame(frame *Frame) {
	frame.ID = tx.store.lastFrame.Add(1)
	part := framePart{frame: frame.ID}
	for part.data = range slices.Chunk(frame.data, partSize) {
		addFramePart(tx, &part)
		part.number++
	}
}

// framePart is a short row of a frame: DuckDB reads and rewrites so many rows at a time, whatever their size.
type framePart struct {
	frame  int64
	number int
	data   []byte
}

var addFramePart = declare("frames", func(r *row, p *framePart) {
	r.bigint("frame_id", p.frame)
	r.integer("part", p.number)
	r.blob("data", p.data)
})

// DropFrames deletes stored chunks and checkpoints.
func (tx *Tx) DropFrames(ctx context.Context, ids []int64) {
	if len(ids) == 0 {
		return
	}
	for _, table := range []string{"chunks", "checkpoints", "frames"} {
		tx.exec(ctx, "DELETE FROM internal."+table+" WHERE "+amongFrames(ids))
	}
}
