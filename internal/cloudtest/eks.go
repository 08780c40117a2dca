package cloudtest

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// EKS is CloudWatch Logs, with the log group of the cluster prod.
var EKS = Provider{Name: "eks", calls: 5, per: time.Second, setUp: setUpEKS, refuse: refuseEKS, answer: answerEKS}

func setUpEKS(s *Service) string {
	process := s.write("aws-credentials", s.printToken(`{"Version":1,"AccessKeyId":"%s","SecretAccessKey":"fake"}`))
	s.t.Setenv("AWS_CONFIG_FILE", s.write("aws-config", fmt.Sprintf("[default]\ncredential_process = sh '%s'\n", process)))
	s.t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	s.t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	s.t.Setenv("AWS_ENDPOINT_URL", s.url)
	return "eks://prod?region=eu-west-1"
}

func failAWS(w http.ResponseWriter, code, message string) {
	reply(w, http.StatusBadRequest, object{"__type": code, "message": message})
}

func refuseEKS(w http.ResponseWriter, why refusal) {
	codes := map[refusal]string{throttled: "ThrottlingException", expired: "ExpiredTokenException", denied: "AccessDeniedException"}
	failAWS(w, codes[why], "refused")
}

// cloudWatchRegex has the characters that a filter pattern's regular expression may have.
var cloudWatchRegex = regexp.MustCompile(`^(%[[:alnum:]:_#=@/;,^$?\[\]{}|\\*+.-]+%)?$`)

func answerEKS(s *Service, w http.ResponseWriter, r *http.Request, body []byte) {
	switch request := gjson.ParseBytes(body); r.Header.Get("X-Amz-Target") {
	case "Logs_20140328.FilterLogEvents":
		filterLogEvents(s, w, request)
	case "Logs_20140328.StartQuery":
		startQuery(s, w, request)
	case "Logs_20140328.GetQueryResults":
		reply(w, http.StatusOK, s.results[0])
		s.results = s.results[min(1, len(s.results)-1):]
	default:
		failAWS(w, "UnknownOperationException", "")
	}
}

func streamName(e Entry) string { return fmt.Sprintf("kube-apiserver-audit-%04x", e.Server) }

// startQuery prepares two answers: one while the query runs, which has some of the rows, and the last.
func startQuery(s *Service, w http.ResponseWriter, request gjson.Result) {
	query := request.Get("queryString").Str
	bound := func(pattern string) time.Time { return time.UnixMilli(gjson.Parse(capture(pattern, query)).Int()) }
	streams, wanted := regexp.MustCompile(capture(`@logStream like /(.*?)/`, query)), regexp.MustCompile(capture(`@message like /(.*?)/`, query))
	found := s.find(bound(`>= (\d+)`), bound(`< (\d+)`), func(e Entry) bool {
		inPeriod := e.At.Unix() >= request.Get("startTime").Int() && e.At.Unix() <= request.Get("endTime").Int()
		return inPeriod && streams.MatchString(streamName(e)) && wanted.MatchString(e.Event)
	})
	rows := [][]object{}
	for _, e := range s.fit(found, int(min(request.Get("limit").Int(), 10_000)), 1<<30) {
		rows = append(rows, []object{
			{"field": "@timestamp", "value": e.At.UTC().Format("2006-01-02 15:04:05.000")},
			{"field": "@logStream", "value": streamName(e)},
			{"field": "@message", "value": e.Event},
		})
	}
	s.results = []object{
		{"status": "Running", "results": rows[:len(rows)/2]},
		{"status": "Complete", "results": rows, "statistics": object{"recordsMatched": len(found)}},
	}
	reply(w, http.StatusOK, object{"queryId": "the-last"})
}

func filterLogEvents(s *Service, w http.ResponseWriter, request gjson.Result) {
	pattern, limit := request.Get("filterPattern").Str, int(cmp.Or(request.Get("limit").Int(), 10_000))
	switch {
	case s.InfrequentAccess:
		failAWS(w, "InvalidOperationException", "This operation is only supported on the Standard log class.")
		return
	case request.Get("logGroupName").Str != "/aws/eks/prod/cluster":
		failAWS(w, "ResourceNotFoundException", "The specified log group does not exist.")
		return
	case !cloudWatchRegex.MatchString(pattern) || limit > 10_000:
		failAWS(w, "InvalidParameterException", "Invalid filter pattern or limit")
		return
	}
	since, until := time.UnixMilli(request.Get("startTime").Int()), time.UnixMilli(request.Get("endTime").Int()+1)
	wanted, prefix := regexp.MustCompile(strings.Trim(pattern, "%")), request.Get("logStreamNamePrefix").Str
	found := s.find(since, until, func(e Entry) bool { return strings.HasPrefix(streamName(e), prefix) && wanted.MatchString(e.Event) })
	entries, next, valid := s.page(found, fmt.Sprint(since.UnixMilli(), until.UnixMilli()), request.Get("nextToken").Str, limit, 1<<20)
	if !valid {
		failAWS(w, "InvalidParameterException", "The specified nextToken is invalid.")
		return
	}
	events := []object{}
	for _, e := range entries {
		events = append(events, object{"logStreamName": streamName(e), "timestamp": e.At.UnixMilli(), "message": e.Event + "\n"})
	}
	if other := "kube-apiserver-0a1b"; strings.HasPrefix(other, prefix) {
		events = append(events, object{"logStreamName": other, "timestamp": until.UnixMilli() - 1, "message": `Trace[1]: "Update" verb:"update"`})
	}
	answer := object{"events": events}
	if next != "" {
		answer["nextToken"] = next
	}
	reply(w, http.StatusOK, answer)
}
