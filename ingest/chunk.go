package ingest

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fieldtrail/fieldtrail/ingest/internal/envelope"
	"github.com/fieldtrail/fieldtrail/ingest/internal/frame"
	"github.com/fieldtrail/fieldtrail/ingest/internal/helm"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
	"github.com/fieldtrail/fieldtrail/ingest/internal/source"
)

const (
	chunkSize   = 1 << 20
	chunkPieces = 8192
	// maxInFlight bounds the bytes that have been read and not yet collected.
	maxInFlight = 32 << 20
	stdinName   = "(stdin)"
)

// input describes one stream of text.
type input struct {
	name        string
	modified    time.Time
	binary      string    // what it holds, if that is not text
	unreadable  string    // why it could not be opened
	gatherBegan time.Time // the time in it, if it is the timestamp file of a must-gather
	firstLine   int64
	named       bool // the user named it, and not a folder or an archive around it
	opens       bool // it is read from its start
	live        bool // it is known to be a log, however little of one it holds
}

// chunk is a run of pieces from one input: the unit of parallel work.
type chunk struct {
	input *input
	last  bool
	// done and total are the progress after this chunk.
	done, total int64

	text   *[]byte
	pieces []frame.Piece
	size   int

	parsed chan struct{}
	yield  yield
}

var chunkTexts = sync.Pool{New: func() any {
	text := make([]byte, 0, chunkSize)
	return &text
}}

// add keeps a piece beyond the life of the reader's buffer.
func (c *chunk) add(piece frame.Piece) {
	if c.text == nil {
		c.text = chunkTexts.Get().(*[]byte)
	}
	*c.text = append(*c.text, piece.Text...)
	piece.Text = (*c.text)[c.size:]
	c.pieces, c.size = append(c.pieces, piece), len(*c.text)
}

func (c *chunk) release() {
	if c.text != nil && cap(*c.text) == chunkSize {
		*c.text = (*c.text)[:0]
		chunkTexts.Put(c.text)
	}
	c.text, c.pieces = nil, nil
}

// chunker cuts the streams that its unpacker finds into chunks.
type chunker struct {
	unpacker   source.Unpacker
	syntax     frame.Syntax
	vocabulary frame.Vocabulary
	submit     func(*chunk) error
	template   input // what is known of the streams to come
	total      int64
}

func newChunker(opts *Options, submit func(*chunk) error) *chunker {
	k := &chunker{submit: submit, vocabulary: envelope.Vocabulary()}
	k.syntax, _ = opts.format()
	k.unpacker.Visit = k.cut
	return k
}

func (k *chunker) cut(stream source.Stream) error {
	in := k.template
	in.named = in.named && (in.name == "" || in.name == stream.Name)
	in.name, in.modified, in.binary = stream.Name, stream.Modified, stream.Binary
	in.unreadable, in.gatherBegan = stream.Unreadable, readGatherTime(&stream)
	current := &chunk{input: &in}
	submit := func() error {
		full := current
		current = &chunk{input: &in}
		full.done, full.total = k.unpacker.Done.Load(), k.total
		return k.submit(full)
	}
	if stream.Unreadable != "" && !stream.IsFolder {
		current.add(frame.Piece{Line: 1, Lost: reject.Unreadable})
	}
	if stream.Text != nil && in.gatherBegan.IsZero() {
		line, err := k.vocabulary.Cut(stream.Text, in.firstLine, k.syntax, func(piece frame.Piece) (err error) {
			if len(current.pieces) == chunkPieces || current.size > 0 && current.size+len(piece.Text) > chunkSize {
				err = submit()
			}
			current.add(piece)
			return err
		})
		if errors.Is(err, source.ErrDamaged) {
			current.add(frame.Piece{Line: line, Lost: reject.Compression})
		} else if err != nil {
			return err
		}
	}
	current.last = true
	return submit()
}

func (k *chunker) cutFiles(files []source.File, opts *Options) error {
	for _, file := range files {
		k.total += file.Size
		if file.Size < 0 {
			k.total = 0
			break
		}
	}
	for _, file := range files {
		k.template = input{name: file.Path, named: file.Named, firstLine: 1, opens: true}
		var err error
		if file.Path == source.Stdin {
			k.template.name = stdinName
			err = k.unpacker.Reader(stdinName, opts.Stdin)
		} else {
			err = k.unpacker.File(file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parseInParallel reads on one goroutine, parses on one for each core, and
// collects in order on the caller's. It does not wait for a read that is
// blocked, as one from a terminal may be for ever.
func parseInParallel(ctx context.Context, files []source.File, opts *Options, collect func(*chunk) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()

	cores := runtime.GOMAXPROCS(0)
	unparsed, inOrder := make(chan *chunk, 4*cores), make(chan *chunk, 4*cores)
	room := semaphore.NewWeighted(maxInFlight)
	weight := func(c *chunk) int64 { return min(int64(c.size), maxInFlight) }
	var readErr error
	go func() {
		defer close(inOrder)
		readErr = newChunker(opts, func(c *chunk) error {
			if err := room.Acquire(ctx, weight(c)); err != nil {
				return err
			}
			c.parsed = make(chan struct{})
			for _, queue := range []chan *chunk{inOrder, unparsed} {
				select {
				case queue <- c:
				case <-ctx.Done():
				}
			}
			return ctx.Err()
		}).cutFiles(files, opts)
	}()
	var releases helm.Memo
	for range cores {
		workers.Go(func() {
			parser := newParser(opts, &releases)
			for c := receive(ctx, unparsed); c != nil; c = receive(ctx, unparsed) {
				parser.parse(c)
				close(c.parsed)
			}
		})
	}
	for {
		c := receive(ctx, inOrder)
		if c != nil {
			receive(ctx, c.parsed)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if c == nil {
			return readErr
		}
		if err := collect(c); err != nil {
			return err
		}
		room.Release(weight(c))
	}
}

// receive returns the zero value once the channel is closed or ctx is done.
func receive[T any](ctx context.Context, from <-chan T) (value T) {
	select {
	case value = <-from:
	case <-ctx.Done():
	}
	return value
}
