package query

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Deploy is a row of the deploys relation: one run of a deploy tool.
type Deploy struct {
	ID          string         `json:"deploy_id"`
	Tool        model.Tool     `json:"tool"`
	Cluster     string         `json:"cluster"`
	Namespace   string         `json:"namespace"`
	Name        Text           `json:"name"`
	Revision    Text           `json:"revision"`
	Action      Text           `json:"action"`
	RollbackTo  *int           `json:"rollback_to"`
	Status      Text           `json:"status"`
	Chart       Text           `json:"chart"`
	Username    Text           `json:"username"`
	InitiatedBy Text           `json:"initiated_by"`
	RequestedBy Text           `json:"requested_by"`
	ChangeCause Text           `json:"change_cause"`
	StartedAt   time.Time      `json:"started_at"`
	Writes      int            `json:"writes"`
	EndedAt     *time.Time     `json:"ended_at"`
	Principal   Text           `json:"principal"`
	Evidence    model.Evidence `json:"evidence"`
}

// Notable reports whether naming the deploy tells more than naming its write's manager does.
func (d Deploy) Notable() bool { return d.Name != "" || d.ChangeCause != "" || d.Writes > 1 }

var (
	helmRevision = regexp.MustCompile(`^[0-9]{1,6}$`)
	longCommit   = regexp.MustCompile(`(?:sha1:|sha256:|\b)([0-9a-f]{7})[0-9a-f]{33,57}\b`)
)

// String names the deploy: "release shop, revision 3, a rollback to 1".
func (d Deploy) String() string {
	var parts []string
	add := func(before string, text Text) {
		if text != "" {
			parts = append(parts, before+string(text))
		}
	}
	switch action, made := model.DeployAction(d.Action), d.madeBy(); {
	case made.Runs.Revision != "":
		add(made.Title+"'s ", d.Action+d.of())
		add(made.Runs.Revision+" ", d.commit())
		add("started by ", d.starter())
	case d.Name != "" && made.Runs.Numbered:
		add("release ", d.Name)
		add("revision ", d.Revision)
		switch {
		case d.RollbackTo != nil:
			add("a rollback to ", Text(strconv.Itoa(*d.RollbackTo)))
		case action == model.ActionRollback:
			add("a ", d.Action)
		case action == model.ActionUpgrade && d.Chart != "":
			add("an upgrade to ", d.Chart)
		default:
			add("an ", d.Action)
		}
	default:
		add("", Text(strings.TrimSpace("a run of "+string(d.Tool)+" "+string(d.Action))))
	}
	if d.ChangeCause != "" {
		add("", Text(model.Value(strconv.Quote(string(d.ChangeCause))).Brief(80)))
	}
	if model.DeployStatus(d.Status) == model.DeployFailed {
		add("", "which failed")
	}
	return strings.Join(parts, ", ")
}

func (d Deploy) madeBy() *tool.Tool { return tool.OfRun(d.Tool, model.DeployAction(d.Action)) }

func (d Deploy) of() Text {
	if d.Name == "" {
		return ""
	}
	return " of " + d.Name
}

func (d Deploy) commit() Text { return Text(longCommit.ReplaceAllString(string(d.Revision), "$1")) }

// starter sets the audit log's user beside the name in the Application, where anyone who may write it can put any.
func (d Deploy) starter() Text {
	if d.InitiatedBy != "" && d.RequestedBy != "" && d.InitiatedBy != d.RequestedBy {
		return d.InitiatedBy + " through " + d.RequestedBy
	}
	return cmp.Or(d.InitiatedBy, d.RequestedBy)
}

// DeploysOf finds, by audit ID, the deploy that each of some writes was part of.
func DeploysOf(ctx context.Context, source Source, auditIDs []Text) (map[Text]Deploy, error) {
	deploys := map[Text]Deploy{}
	if len(auditIDs) == 0 {
		return deploys, nil
	}
	rows, err := Select[struct {
		AuditID Text `json:"audit_id"`
		Deploy
	}](ctx, source, Statement{`
		SELECT audit_id, d.* FROM internal.deploy_writes JOIN deploys d USING (deploy_id)
		WHERE audit_id IN (SELECT unnest($audit_ids::VARCHAR::JSON::VARCHAR[]))
		ORDER BY started_at, deploy_id`, Params{"audit_ids": clause.JSONList(auditIDs)}})
	for _, row := range rows {
		deploys[row.AuditID] = row.Deploy
	}
	return deploys, err
}

// LatestDeploys lists the notable deploys under the filter, newest first. name, unless empty, is their release or application.
func LatestDeploys(ctx context.Context, source Source, filter Filter, name string) ([]Deploy, error) {
	params := Params{"name": name}
	return Select[Deploy](ctx, source, Statement{`
		FROM deploys WHERE if($name::VARCHAR = '', name IS NOT NULL OR change_cause IS NOT NULL OR writes > 1, name = $name)
			AND ` + filter.Where(params, "started_at", "username", "initiated_by") + `
		ORDER BY started_at DESC, deploy_id` + filter.Limit(), params})
}

// DeployByID lists the deploys whose id is a text, or else starts with it.
func DeployByID(ctx context.Context, source Source, id string) ([]Deploy, error) {
	return Select[Deploy](ctx, source, Statement{`
		FROM deploys WHERE $id::VARCHAR <> '' AND starts_with(deploy_id, $id::VARCHAR)
		QUALIFY deploy_id = $id OR NOT bool_or(deploy_id = $id) OVER () ORDER BY deploy_id LIMIT 2`, Params{"id": id}})
}

// HarmsOf gives, by deploy id, what the writes of each deploy led to. The pods of a scale-down are no harm here.
func HarmsOf(ctx context.Context, source Source, filter Filter) (map[string][]Harm, error) {
	params := Params{}
	rows, err := Select[struct {
		ID    string `json:"deploy_id"`
		Harms []Harm
	}](ctx, source, Statement{`
		SELECT deploy_id, arg_min(harms, audit_id) AS harms
		FROM ` + harms(params, filter) + ` JOIN internal.deploy_writes USING (audit_id) WHERE harm > 1 GROUP BY ALL`, params})
	byDeploy := map[string][]Harm{}
	for _, row := range rows {
		byDeploy[row.ID] = row.Harms
	}
	return byDeploy, err
}

// Brief names a deploy in as few words as tell it from others. It is empty for one that has no name.
func (d Deploy) Brief() string {
	switch {
	case d.Name == "":
		return ""
	case helmRevision.MatchString(string(d.Revision)):
		return "release " + string(d.Name) + ":" + string(d.Revision)
	case d.madeBy().Runs.Numbered:
		return "release " + string(d.Name)
	}
	return strings.TrimSuffix(string(d.Action)+" "+string(d.Name)+":"+string(d.commit()), ":")
}
