package cloudtest

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Loki has the log under the tenant shop, in the job audit, with a stream for each node.
var Loki = Provider{Name: "loki", setUp: setUpLoki, refuse: refuseLoki, answer: queryRange}

func setUpLoki(s *Service) string {
	s.t.Setenv("LOKI_BEARER_TOKEN_FILE", filepath.Join(s.dir, "token"))
	return "loki+" + s.url + `?query={job="audit",node=~".+"}&tenant=shop`
}

func refuseLoki(w http.ResponseWriter, why refusal) {
	statuses := map[refusal]int{throttled: http.StatusTooManyRequests, expired: http.StatusUnauthorized, denied: http.StatusForbidden}
	http.Error(w, "refused", statuses[why])
}

var lokiSelector = regexp.MustCompile(`^\{job="audit",node=~"\.\+"(,job="audit",node="\d+")?\}`)

func queryRange(s *Service, w http.ResponseWriter, r *http.Request, _ []byte) {
	parameters, most := r.URL.Query(), cmp.Or(s.PageSize, 5000)
	query, since, until := parameters.Get("query"), parseTime(parameters.Get("start")), parseTime(parameters.Get("end"))
	limit, _ := strconv.Atoi(cmp.Or(parameters.Get("limit"), "100"))
	switch {
	case r.URL.Path != "/loki/api/v1/query_range":
		http.NotFound(w, r)
		return
	case r.Header.Get("X-Scope-OrgID") != "shop":
		http.Error(w, "no org id", http.StatusUnauthorized)
		return
	case limit > most:
		http.Error(w, fmt.Sprintf("max entries limit per query exceeded, limit > max_entries_limit (%d > %d)", limit, most), http.StatusBadRequest)
		return
	case until.Sub(since) > 721*time.Hour:
		http.Error(w, "the query time range exceeds the limit", http.StatusBadRequest)
		return
	case until.Before(s.Retention):
		http.Error(w, "this data is no longer available, it is past now - max_query_lookback (720h)", http.StatusBadRequest)
		return
	}
	ours, wanted := lokiSelector.MatchString(query), regexp.MustCompile(capture("\\|~ `(.*)`", query))
	node := capture(`node="(\d+)"`, query)
	found := s.find(since, until, func(e Entry) bool {
		return ours && wanted.MatchString(e.Event) && (node == "" || node == strconv.Itoa(e.Server))
	})
	if parameters.Get("direction") != "forward" {
		slices.Reverse(found)
	}
	values := map[int][][2]string{}
	for _, e := range s.fit(found, limit, 1<<30) {
		values[e.Server] = append(values[e.Server], [2]string{strconv.FormatInt(e.At.UnixNano(), 10), e.Event})
	}
	streams := []object{}
	for node, entries := range values {
		streams = append(streams, object{"stream": object{"job": "audit", "node": strconv.Itoa(node)}, "values": entries})
	}
	reply(w, http.StatusOK, object{"status": "success", "data": object{"resultType": "streams", "result": streams}})
}
