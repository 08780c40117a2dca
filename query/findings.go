package query

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Finding is a row of the findings relation, with the user's rules applied.
type Finding struct {
	model.Object
	FindingID string            `json:"finding_id"`
	At        time.Time         `json:"ts"`
	Kind      model.FindingKind `json:"kind"`
	Severity  model.Severity    `json:"severity"`
	Path      Text              `json:"path"`
	Summary   string            `json:"summary"`
	Advice    Text              `json:"advice"`

	Manager       Text `json:"manager"`
	Username      Text `json:"username"`
	AuditID       Text `json:"audit_id"`
	OtherManager  Text `json:"other_manager"`
	OtherUsername Text `json:"other_username"`
	OtherAuditID  Text `json:"other_audit_id"`
	// Candidates are the writes that fit, where the evidence singles out none.
	Candidates []model.Candidate `json:"candidates"`

	Old          model.Value `json:"old_value"`
	New          model.Value `json:"new_value"`
	Mechanism    Text        `json:"mechanism"`
	Webhook      Text        `json:"webhook"`
	Reverts      bool        `json:"reverts"`
	Atomic       bool        `json:"atomic"`
	LivedSeconds *float64    `json:"lived_seconds"`
	LostEntries  model.Value `json:"lost_entries"`
	Resolution   Text        `json:"resolution"`
	Forecast     Text        `json:"forecast"`
	// Rollout is how the rollout ended that the write set off, if it set one off.
	Rollout Text `json:"rollout"`

	State model.FindingState `json:"state"`
	// FixedBy is the audit ID of the write that fixed it.
	FixedBy Text `json:"fixed_by"`

	Evidence model.Evidence `json:"evidence"`
	// QuietedBy is a built-in rule's name or the reason of a user's rule.
	QuietedBy Text `json:"quieted_by"`
	// Acknowledged is the reason of the user's rule that acknowledges the finding.
	Acknowledged Text `json:"acknowledged"`

	// Parsed is Path with its elements kept apart. It and the rest are for the catalogue of findings to word the row.
	Parsed       model.Path  `json:"-"`
	Cause        model.Cause `json:"-"`
	AddedEntries model.Value `json:"-" sql:"added_entries"`
	DidHarm      bool        `json:"-" sql:"did_harm"`
	FieldCount   int         `json:"-" sql:"field_count"`
	WriteCount   int         `json:"write_count,omitempty"`
	Detail       Text        `json:"detail,omitempty"`
	// OriginID is the same for all deleted or stuck objects that have one cause.
	OriginID Text `json:"origin_id,omitempty"`

	Principal      Text `json:"principal"`
	OtherPrincipal Text `json:"other_principal"`
	// Deployer and OtherDeployer name the release, Application or Kustomization on each side, if there is one.
	Deployer      Text `json:"deployer,omitempty" sql:"deployer"`
	OtherDeployer Text `json:"other_deployer,omitempty" sql:"other_deployer"`
	// Deploy is nil unless the write was part of a notable one.
	Deploy *Deploy `json:"deploy"`
}

// Actor is who did it.
func (f Finding) Actor() model.Actor { return actor(f.Manager, f.Username, f.Principal) }

// Other is whom it was done to.
func (f Finding) Other() model.Actor { return actor(f.OtherManager, f.OtherUsername, f.OtherPrincipal) }

// Field is what the finding is about.
func (f Finding) Field() FieldKey { return FieldKey{f.Object, f.Path} }

func actor(manager, username, principal Text) model.Actor {
	if principal == username {
		principal = ""
	}
	return model.Actor{Manager: string(manager), Username: string(username), Principal: string(principal)}
}

// FoldedFinding stands for every finding of one kind, on one field, between the
// same two actors. It shows one that did harm, or else the one that stands, with the worst severity
// and the most pressing state of them all.
type FoldedFinding struct {
	Finding
	// Count is how often this side did it, and CountBack how often the other side did the same in return.
	Count     int       `json:"count"`
	CountBack int       `json:"count_back"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	// Harms are what the write that it shows led to.
	Harms []Harm `json:"harms"`
	// Workload is set for a finding on one of its pods, by the questions that tell pods by their workload.
	Workload *model.Object `json:"-"`
}

// Tally counts the findings under a filter, whatever its MinSeverity.
type Tally struct {
	// Worst is the highest severity among those that no rule acknowledges; it is empty if there are none.
	Worst model.Severity `json:"worst"`
	// Unsure is the same among those whose state is unknown, if the filter's States leave them out.
	Unsure model.Severity `json:"-"`
	// Hidden are below MinSeverity. Of all, Routine are info of themselves, and Quieted by the user's rules.
	Hidden       int `json:"hidden"`
	Routine      int `json:"routine"`
	Quieted      int `json:"quieted"`
	Acknowledged int `json:"acknowledged"`
}

// AnyAboveInfo reports whether a list of the findings above info would have a row.
func (t Tally) AnyAboveInfo() bool { return t.Worst.Rank() > model.Info.Rank() || t.Acknowledged > 0 }

// EachFinding lists findings one by one, oldest first.
func EachFinding(ctx context.Context, source Source, filter Filter) ([]Finding, error) {
	return collect(StreamEachFinding(ctx, source, filter))
}

// StreamEachFinding is EachFinding in bounded memory.
func StreamEachFinding(ctx context.Context, source Source, filter Filter) iter.Seq2[Finding, error] {
	params := Params{}
	list := Statement{`
		SELECT finding_id, severity, state FROM ` + filter.RuledFindings(params) + ` WHERE ` + filter.SevereEnough(params) + `
		ORDER BY ts, object_id, seq, path, finding_id`, params}
	return widened(ctx, source, filter, list, func(g FindingGroup) Finding { return g.Finding })
}

// Findings lists findings with their repeats folded: the harmful first, then the open, the severe and the latest.
func Findings(ctx context.Context, source Source, filter Filter) ([]FoldedFinding, error) {
	return collect(StreamFindings(ctx, source, filter))
}

// StreamFindings is Findings in bounded memory.
func StreamFindings(ctx context.Context, source Source, filter Filter) iter.Seq2[FoldedFinding, error] {
	params := Params{}
	list := Statement{`
		WITH ` + folds(params, filter) + `
		SELECT ` + foldColumns + ` FROM folded ORDER BY ` + worstFirst + filter.Limit(), params}
	return widened(ctx, source, filter, list, func(g FindingGroup) FoldedFinding { return g.FoldedFinding })
}

// StreamBriefFindings is StreamFindings without values, words and context, for a reader that shows few of its rows.
func StreamBriefFindings(ctx context.Context, source Source, filter Filter) iter.Seq2[FoldedFinding, error] {
	params := Params{}
	return Stream[FoldedFinding](ctx, source, Statement{`
		WITH ` + folds(params, filter) + `
		FROM folded JOIN (
			SELECT cluster, api_group, resource, namespace, name, object_id, finding_id, path_elements,
				manager, username, principal, other_manager, other_username, other_principal, reverts, resolution
			FROM ` + filter.RuledFindings(params) + `) USING (object_id, finding_id)
		ORDER BY ` + worstFirst, params})
}

// FindingsWithIDs lists the findings under a filter that have one of some ids.
func FindingsWithIDs(ctx context.Context, source Source, filter Filter, ids []string) ([]Finding, error) {
	statement := findingsAmong(filter, ids)
	statement.SQL += ` ORDER BY finding_id`
	return Select[Finding](ctx, source, statement)
}

// Totals are the lengths that the lists under a filter have without its Top.
type Totals struct {
	Findings, Contests int
	// Fields are on either list.
	Fields int
}

// TotalsOf counts what a filter's Top would cut short.
func TotalsOf(ctx context.Context, source Source, filter Filter) (Totals, error) {
	params := Params{}
	return one[Totals](ctx, source, Statement{`
		WITH ` + folds(params, filter) + `, contests AS ` + contestedFields(params, filter) + `
		SELECT (SELECT count(*) FROM folded) AS findings, (SELECT count(*) FROM contests) AS contests,
			(SELECT count(*) FROM (SELECT object_id, path FROM folded UNION FROM contests)) AS fields`, params})
}

// TallyFindings counts what a list of findings leaves out, and finds the worst for a gate.
func TallyFindings(ctx context.Context, source Source, filter Filter) (Tally, error) {
	params, unknown := Params{}, filter
	unknown.States = nil
	worst := `arg_max(severity, ` + clause.SeverityRank + `) FILTER (acknowledged IS NULL AND NOT user_quieted)`
	unsure := "NULL"
	if slices.Contains(filter.States, model.StateOpen) && !slices.Contains(filter.States, model.StateUnknown) {
		unsure = `(SELECT ` + worst + ` FROM ` + unknown.RuledFindings(params) + ` WHERE state = 'unknown')`
	}
	return one[Tally](ctx, source, Statement{`
		SELECT ` + worst + ` AS worst, ` + unsure + ` AS unsure,
			count(*) FILTER (NOT ` + filter.SevereEnough(params) + `) AS hidden,
			count(*) FILTER (severity = 'info' AND NOT user_quieted) AS routine,
			count(*) FILTER (user_quieted) AS quieted,
			count(*) FILTER (acknowledged IS NOT NULL AND severity <> 'info') AS acknowledged
		FROM ` + filter.RuledFindings(params), params})
}
