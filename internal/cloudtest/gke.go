package cloudtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// GKE is Cloud Logging, with the cluster prod in europe-west1 of the project shop.
var GKE = Provider{Name: "gke", calls: 60, per: time.Minute, setUp: setUpGKE, refuse: refuseGKE, answer: listEntries}

const googleTokenPath = "/token"

func setUpGKE(s *Service) string {
	s.t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", s.write("google.json", fmt.Sprintf(
		`{"type":"authorized_user","client_id":"fake","client_secret":"fake","refresh_token":"fake","token_uri":%q}`, s.url+googleTokenPath)))
	// Google's library has no switch for the metadata server, only another address for it.
	s.t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(s.url, "http://"))
	return "gke://shop/europe-west1/prod?endpoint=" + s.url
}

func failGoogle(w http.ResponseWriter, status int, code, message string) {
	reply(w, status, object{"error": object{"code": status, "status": code, "message": message}})
}

func refuseGKE(w http.ResponseWriter, why refusal) {
	switch why {
	case throttled:
		failGoogle(w, http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "Quota exceeded for quota metric 'Read requests'")
	case expired:
		failGoogle(w, http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
	case denied:
		failGoogle(w, http.StatusForbidden, "PERMISSION_DENIED", "Permission denied for all log views")
	}
}

func listEntries(s *Service, w http.ResponseWriter, r *http.Request, body []byte) {
	request := gjson.ParseBytes(body)
	filter, size := request.Get("filter").Str, int(cmp.Or(request.Get("pageSize").Int(), 50))
	switch {
	case r.Method != http.MethodPost || r.URL.Path != "/v2/entries:list" || request.Get("resourceNames.0").Str != "projects/shop":
		failGoogle(w, http.StatusNotFound, "NOT_FOUND", "not found")
		return
	case size > 1000 || len(filter) > 20_000 || cmp.Or(request.Get("orderBy").Str, "timestamp asc") != "timestamp asc":
		failGoogle(w, http.StatusBadRequest, "INVALID_ARGUMENT", "Request contains an invalid argument.")
		return
	}
	ours := capture(`cluster_name="(.*?)"`, filter) == "prod" && capture(`location="(.*?)"`, filter) == "europe-west1"
	wanted := regexp.MustCompile(capture(`methodName=~"(.*?)"`, filter))
	arrivedSince := parseTime(capture(`receiveTimestamp>="(.*?)"`, filter))
	found := s.find(parseTime(capture(`timestamp>="(.*?)"`, filter)), parseTime(capture(`timestamp<"(.*?)"`, filter)), func(e Entry) bool {
		return ours && !e.Arrived.Before(arrivedSince) &&
			gjson.Get(e.Event, "stage").Str == "ResponseComplete" && wanted.MatchString(methodName(e))
	})
	entries, next, valid := s.page(found, filter, request.Get("pageToken").Str, size, 10<<20)
	if !valid {
		failGoogle(w, http.StatusBadRequest, "INVALID_ARGUMENT", "page_token doesn't match arguments from the request")
		return
	}
	// Empty fields are left out, so that the last page can be {}.
	answer, list := object{}, []object(nil)
	for _, e := range entries {
		list = append(list, logEntry(e))
		answer["entries"] = list
	}
	if next != "" {
		answer["nextPageToken"] = next
	}
	reply(w, http.StatusOK, answer)
}

func methodName(e Entry) string {
	return "io.k8s.core.v1." + gjson.Get(e.Event, "objectRef.resource").Str + "." + gjson.Get(e.Event, "verb").Str
}

func logEntry(e Entry) object {
	event := gjson.Parse(e.Event)
	path, _, _ := strings.Cut(event.Get("requestURI").Str, "?")
	payload := object{
		"serviceName": "k8s.io", "methodName": methodName(e),
		"resourceName":       strings.NewReplacer("/apis/", "", "/api/", "core/").Replace(path),
		"authenticationInfo": object{"principalEmail": event.Get("user.username").Str},
	}
	for key, body := range map[string]string{"request": "requestObject", "response": "responseObject"} {
		if value := event.Get(body); value.IsObject() {
			payload[key] = json.RawMessage(value.Raw)
		}
	}
	id := event.Get("auditID").Str
	return object{
		"insertId": id, "logName": "projects/shop/logs/cloudaudit.googleapis.com%2Factivity", "timestamp": e.At.UTC(),
		"resource":  object{"type": "k8s_cluster", "labels": object{"project_id": "shop", "location": "europe-west1", "cluster_name": "prod"}},
		"operation": object{"id": id, "first": true, "last": true}, "protoPayload": payload,
	}
}
