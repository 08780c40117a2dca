package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

const (
	aksRowWrites = `where Verb in ("create", "update", "patch", "delete", "deletecollection")`
	azureSignIn  = "Sign in with `az login`, or give the process a workload or managed identity"
)

var (
	// aksWrites picks the writes out of each table that a diagnostic setting can fill.
	aksWrites = map[string]string{
		"AKSAuditAdmin": aksRowWrites,
		"AKSAudit":      aksRowWrites,
		// This table has room for 500 columns. Once they are taken, the event is in AdditionalFields, and log_s may not exist.
		"AzureDiagnostics": `where Category in ("kube-audit", "kube-audit-admin")` +
			` | extend log_s = coalesce(column_ifexists("log_s", ""), tostring(column_ifexists("AdditionalFields", dynamic({})).log))` +
			` | where log_s matches regex '"verb":"(create|update|patch|delete)' | project TimeGenerated, log_s`,
	}
	workspaceID = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// aks reads a Log Analytics workspace through its query API.
type aks struct{ workspace, group, cluster, table, route, endpoint string }

func openAKS(a address) (service, error) {
	names := a.names()
	k := aks{workspace: names[0], group: names[1], cluster: names[2], table: cmp.Or(a.parameters["table"], "AKSAuditAdmin")}
	k.route = map[string]string{"": "query", "analytics": "query", "basic": "search"}[a.parameters["plan"]]
	switch {
	case !workspaceID.MatchString(k.workspace):
		return nil, errors.New("name the workspace by its ID, a GUID: " +
			"az monitor log-analytics workspace list --query '[].[name,customerId]'")
	case aksWrites[k.table] == "":
		return nil, errors.New("table must be AKSAuditAdmin, AKSAudit or AzureDiagnostics")
	case k.route == "":
		return nil, errors.New("plan must be analytics or basic")
	}
	var err error
	k.endpoint, err = a.endpoint("https://api.loganalytics.io")
	return k, err
}

func (k aks) delivery() delivery {
	if k.route == "search" {
		return delivery{settling: time.Hour, billed: true}
	}
	return delivery{overlap: 5 * time.Minute, settling: 5 * time.Minute, byArrival: true}
}

// A cluster stays the same if its log moves to another workspace.
func (k aks) clusterID() string { return strings.ToLower("aks://*/" + k.group + "/" + k.cluster) }

func (k aks) whyEmpty() string {
	return "check the names, that you may read the table " + k.table +
		", and that the cluster's diagnostic setting fills it; the others are ?table=AKSAuditAdmin, AKSAudit or AzureDiagnostics"
}

func (k aks) connect(ctx context.Context, note func(string)) (connection, error) {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, advise(err, azureSignIn)
	}
	tokens := oauth2.ReuseTokenSource(nil, azureTokens{ctx, credential, k.endpoint + "/.default"})
	client := newRESTClient(advisedTokens{tokens, azureSignIn}, note)
	return func(only narrowing) reader {
		ask := func(ctx context.Context, p period, limit int) (answer, error) {
			return k.ask(ctx, client, p, only, limit)
		}
		return windows{ask: ask, usualLimit: 2000, highestLimit: 500_000}.read
	}, nil
}

func (k aks) query(p period, only narrowing, limit int) string {
	resource := "/resourcegroups/" + k.group + "/providers/microsoft.containerservice/managedclusters/" + k.cluster
	since, until := p.Since.Format(time.RFC3339Nano), p.Until.Format(time.RFC3339Nano)
	steps := []string{
		k.table,
		fmt.Sprintf("where TimeGenerated >= datetime(%s) and TimeGenerated < datetime(%s)", since, until),
		fmt.Sprintf("where _ResourceId endswith %q", resource),
	}
	if !only.arrivedSince.IsZero() {
		steps = append(steps, fmt.Sprintf("where ingestion_time() >= datetime(%s)", only.arrivedSince.Format(time.RFC3339)))
	}
	if only.stream != "" {
		steps = append(steps, fmt.Sprintf("where PodName == %q", only.stream))
	}
	return strings.Join(append(steps, aksWrites[k.table], fmt.Sprint("take ", limit)), " | ")
}

type azureTokens struct {
	ctx        context.Context // oauth2's interface has no room for it
	credential azcore.TokenCredential
	scope      string
}

func (t azureTokens) Token() (*oauth2.Token, error) {
	token, err := t.credential.GetToken(t.ctx, policy.TokenRequestOptions{Scopes: []string{t.scope}})
	return &oauth2.Token{AccessToken: token.Token, Expiry: token.ExpiresOn}, err
}

func (k aks) ask(ctx context.Context, client *restClient, p period, only narrowing, limit int) (answer, error) {
	request, err := json.Marshal(map[string]string{
		"query": k.query(p, only, limit),
		// The Basic plan demands a timespan. The query's own bounds are the exact ones.
		"timespan": p.Since.Format(time.RFC3339) + "/" + p.Until.Add(time.Second).Format(time.RFC3339),
	})
	if err != nil {
		return answer{}, err
	}
	var result struct {
		Tables []kustoTable
		// Error comes with a 200, beside the rows that there was room or time for.
		Error *struct{ Code, Message string }
	}
	if err := client.call(ctx, http.MethodPost, k.endpoint+"/v1/workspaces/"+k.workspace+"/"+k.route, request, &result); err != nil {
		return answer{}, k.explain(err)
	}
	if len(result.Tables) == 0 && result.Error == nil {
		return answer{}, errors.New("the answer has no table; check the endpoint")
	}
	var got answer
	if len(result.Tables) > 0 {
		got.entries = result.Tables[0].entries()
	}
	if result.Error != nil {
		got.partial = result.Error.Code + ": " + result.Error.Message
	} else if len(got.entries) >= limit {
		got.partial = fmt.Sprintf("it has %d rows or more", limit)
	}
	return got, nil
}

type kustoTable struct {
	Columns []struct{ Name json.RawMessage }
	Rows    [][]json.RawMessage
}

// entries turns each row into an object keyed by column.
func (t kustoTable) entries() []entry {
	entries := make([]entry, len(t.Rows))
	for i, row := range t.Rows {
		text, separator := []byte("{"), ""
		for j, cell := range row[:min(len(row), len(t.Columns))] {
			text, separator = fmt.Appendf(text, "%s%s:%s", separator, t.Columns[j].Name, cell), ","
		}
		text = append(text, '}')
		entries[i] = entry{at: gjson.GetBytes(text, "TimeGenerated").Time(), text: text, stream: gjson.GetBytes(text, "PodName").Str}
	}
	return entries
}

func (k aks) explain(err error) error {
	switch refusal, ok := errors.AsType[*statusError](err); {
	case !ok:
	// A token that has expired gets a 403 as well as a 401.
	case refusal.status == http.StatusUnauthorized, refusal.status == http.StatusForbidden && strings.Contains(refusal.code, "Token"):
		return staleError{advise(err, azureSignIn)}
	case refusal.status == http.StatusForbidden:
		return advise(err, "Grant Microsoft.OperationalInsights/workspaces/query/read and read access to the table "+k.table+
			" (the role Log Analytics Reader) on the workspace")
	case refusal.status == http.StatusBadRequest:
		return advise(err, "If the log is not in "+k.table+", name its table with ?table=; for a table on the Basic plan, add ?plan=basic")
	case refusal.status == http.StatusGatewayTimeout:
		return tooMuchError{err}
	}
	return err
}
