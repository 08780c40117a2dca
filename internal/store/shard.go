package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Shard is one of Count stable shares of the objects. Index counts from 0.
type Shard struct{ Index, Count int }

// Whole is the one shard of a database that holds every object.
var Whole = Shard{Index: 0, Count: 1}

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 0 || i >= n {
		return Shard{}, fmt.Errorf("%q is no shard: want I/N with I from 0 to N-1, such as 0/4", text)
	}
	return Shard{Index: i, Count: n}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Owns reports whether this is the one shard that derives an object's rows.
func (s Shard) Owns(id int64) bool { return id%int64(s.Count) == int64(s.Index) }

// Needs reports whether the shard must keep an object's evidence. CRDs, Helm's
// records and collections speak for other objects, which may be this shard's.
func (s Shard) Needs(object model.Object) bool {
	return s == Whole || object.IsCRD() || object.IsReleaseRecord() || object.Name == "" || s.Owns(object.ID())
}

// Shard is the share of the objects that the store holds.
func (s *Store) Shard(ctx context.Context) (Shard, error) {
	recorded, err := getSetting(ctx, s.db, SettingShard)
	if err != nil || recorded == "" {
		return Whole, err
	}
	return ParseShard(recorded)
}
