package detect

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// inspection is what a detector is shown of the object and its deployers, and where its findings go.
type inspection struct {
	timeline.View
	*intent.Deployers
	memory *memory
}

func (o observer) inspect(v timeline.View) inspection { return inspection{v, v.Deployers(), o.memory} }

// newFinding starts a finding about a write. old and next are masked here if they are a Secret's.
func (s inspection) newFinding(
	kind model.FindingKind, severity model.Severity, by *timeline.Write, path model.Path, old, next model.Value,
) model.Finding {
	return model.Finding{
		Kind: kind, Severity: severity, Seq: by.Seq, At: by.At, AuditID: by.AuditID, Actor: by.Actor, Evidence: by.Evidence,
		Path: path, Old: s.Shown(path, old), New: s.Shown(path, next),
	}
}

// quiet lowers a finding to info under the rule named, if one is.
func quiet(row *model.Finding, rule string) {
	if rule != "" && row.QuietedBy == "" {
		row.Severity, row.QuietedBy = model.Info, rule
	}
}

// idOf names a finding. The id must outlast renumbering, so it rests on the request, or else on the time.
func (s inspection) idOf(row model.Finding) string {
	when := cmp.Or(row.AuditID, strconv.FormatInt(row.At.UnixMicro(), 10))
	parts := []string{string(row.Kind), when, string(row.Path), row.Webhook}
	if row.Kind == model.KindDrift || row.Kind == model.KindLatentConflict {
		parts = append(parts, row.Other.Manager)
	}
	o := s.Object()
	sum := sha256.Sum256([]byte(strings.Join(append(parts, o.Cluster, o.Group, o.Resource, o.Namespace, o.Name), "\x00")))
	return hex.EncodeToString(sum[:8])
}

func (s inspection) emit(row model.Finding) {
	words := finding.Row{Object: s.Object(), Finding: row}
	out, emittedAt := s.Out()
	row.ID, row.EmittedAt = s.idOf(row), emittedAt
	row.Summary, row.Advice = words.Sentence().String(), words.Advice().String()
	s.memory.Threads.enter(s, &row)
	s.memory.Threads.giveUpOldest(s, row.Path)
	out.Findings = append(out.Findings, row)
}

// resolve emits a finding that lasted until a write, or without one, that lasts.
func (s inspection) resolve(row model.Finding, resolution model.Resolution, by *timeline.Write) {
	row.Resolution = model.ResolutionOpen
	if by != nil {
		row.Resolution, row.ResolvedAt, row.FixedBy = resolution, by.At, by.AuditID
	}
	s.emit(row)
}
