package cloudtest

import (
	"cmp"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// AKS is a Log Analytics workspace, with the cluster prod of the resource group shop.
// The log is in AKSAuditAdmin, in AzureDiagnostics, and on the Basic plan in AKSAudit.
var AKS = Provider{Name: "aks", calls: 200, per: 30 * time.Second, setUp: setUpAKS, refuse: refuseAKS, answer: queryWorkspace}

const (
	workspace   = "0b5c7d1e-0000-4000-8000-000000000001"
	aksResource = "/subscriptions/0/resourcegroups/shop/providers/microsoft.containerservice/managedclusters/prod"
)

func setUpAKS(s *Service) string {
	// The chain is cut down to the az command, and az is this script.
	s.t.Setenv("AZURE_TOKEN_CREDENTIALS", "AzureCLICredential")
	s.write("az", s.printToken(`{"accessToken":"%s","expires_on":4102444800}`))
	s.t.Setenv("PATH", s.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return "aks://" + workspace + "/shop/prod?endpoint=" + s.url
}

func failAzure(w http.ResponseWriter, status int, code, cause string) {
	reply(w, status, object{"error": object{"code": code, "message": "The request failed", "innererror": object{"message": cause}}})
}

func refuseAKS(w http.ResponseWriter, why refusal) {
	switch why {
	case throttled:
		failAzure(w, http.StatusTooManyRequests, "ThrottledError", "Too many requests")
	case expired:
		failAzure(w, http.StatusForbidden, "InvalidTokenError", "The token has expired")
	case denied:
		failAzure(w, http.StatusForbidden, "InsufficientAccessError", "The credentials have insufficient access")
	}
}

// aksColumns pairs each column that comes from an event with its place there.
var aksColumns = [][2]string{
	{"AuditId", "auditID"}, {"Level", "level"}, {"Stage", "stage"}, {"Verb", "verb"}, {"RequestUri", "requestURI"},
	{"User", "user"}, {"SourceIps", "sourceIPs"}, {"UserAgent", "userAgent"}, {"ObjectRef", "objectRef"},
	{"ResponseStatus", "responseStatus"}, {"RequestObject", "requestObject"}, {"ResponseObject", "responseObject"},
	{"Annotations", "annotations"}, {"RequestReceivedTime", "requestReceivedTimestamp"}, {"StageReceivedTime", "stageTimestamp"},
}

func podName(e Entry) string { return "kube-apiserver-" + strconv.Itoa(e.Server) }

func queryWorkspace(s *Service, w http.ResponseWriter, r *http.Request, body []byte) {
	query := gjson.GetBytes(body, "query").Str
	table := capture(`^(\w+)`, query)
	route := map[string]string{"AKSAuditAdmin": "query", "AzureDiagnostics": "query", "AKSAudit": "search"}[table]
	if r.Method != http.MethodPost || r.URL.Path != "/v1/workspaces/"+workspace+"/"+route {
		failAzure(w, http.StatusBadRequest, "BadArgumentError", "The table cannot be queried through this route")
		return
	}
	columns, verbs := aksColumns, capture(`Verb in \((.*?)\)`, query)
	if table == "AzureDiagnostics" {
		columns = [][2]string{{"log_s", "@this"}}
	}
	wanted := regexp.MustCompile(capture(`log_s matches regex '(.*?)'`, query))
	ours := strings.HasSuffix(aksResource, strings.ToLower(capture(`_ResourceId endswith "(.*?)"`, query)))
	start, end, _ := strings.Cut(gjson.GetBytes(body, "timespan").Str, "/")
	arrivedSince, pod := parseTime(capture(`ingestion_time\(\) >= datetime\((.*?)\)`, query)), capture(`PodName == "(.*?)"`, query)
	// The log of each server but the first came when AzureDiagnostics had no column left for it.
	readsOverflow := table != "AzureDiagnostics" || strings.Contains(query, "AdditionalFields")
	found := s.find(parseTime(capture(`>= datetime\((.*?)\)`, query)), parseTime(capture(`< datetime\((.*?)\)`, query)), func(e Entry) bool {
		return ours && !e.At.Before(parseTime(start)) && e.At.Before(parseTime(end)) &&
			!e.Arrived.Before(arrivedSince) && (pod == "" || pod == podName(e)) && (e.Server == 0 || readsOverflow) &&
			wanted.MatchString(e.Event) && (verbs == "" || strings.Contains(verbs, gjson.Get(e.Event, "verb").Raw))
	})
	slices.Reverse(found) // rows come in no order
	take, _ := strconv.Atoi(capture(`\| take (\d+)`, query))
	found = found[:min(len(found), cmp.Or(take, len(found)))]

	names, rows := []object{{"name": "TimeGenerated"}, {"name": "_ResourceId"}, {"name": "PodName"}}, [][]string{}
	for _, column := range columns {
		names = append(names, object{"name": column[0]})
	}
	for _, e := range s.fit(found, 500_000, 100<<20) {
		row := []string{e.At.UTC().Format(time.RFC3339Nano), aksResource, podName(e)}
		for _, column := range columns {
			row = append(row, gjson.Get(e.Event, column[1]).String())
		}
		rows = append(rows, row)
	}
	answer := object{"tables": []object{{"name": "PrimaryResult", "columns": names, "rows": rows}}}
	if len(rows) < len(found) {
		answer["error"] = object{"code": "PartialError", "message": "There were some errors when processing your query."}
	}
	reply(w, http.StatusOK, answer)
}
