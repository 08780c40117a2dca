package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2/google"
	"golang.org/x/time/rate"
)

const (
	// gkeFilter takes in the Data Access log, where writes to a status may be.
	gkeFilter = `resource.type="k8s_cluster" AND resource.labels.location=%q AND resource.labels.cluster_name=%q` +
		` AND (log_id("cloudaudit.googleapis.com/activity") OR log_id("cloudaudit.googleapis.com/data_access"))` +
		` AND protoPayload.serviceName="k8s.io" AND protoPayload.methodName=~"[.](create|update|patch|delete|deletecollection)$"` +
		` AND timestamp>=%q AND timestamp<%q`
	gkePageSize  = 1000
	googleSignIn = "Sign in with `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
)

// gke reads Cloud Logging with entries.list.
type gke struct{ project, location, cluster, endpoint string }

func openGKE(a address) (service, error) {
	names := a.names()
	endpoint, err := a.endpoint("https://logging.googleapis.com")
	return gke{names[0], names[1], names[2], endpoint}, err
}

func (gke) delivery() delivery {
	return delivery{overlap: 5 * time.Minute, settling: 5 * time.Minute, byArrival: true}
}

func (g gke) clusterID() string { return "gke://" + g.project + "/" + g.location + "/" + g.cluster }

func (g gke) whyEmpty() string {
	return "check the location and the name: gcloud container clusters list --project " + g.project
}

func (g gke) connect(ctx context.Context, note func(string)) (connection, error) {
	credentials, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return nil, advise(err, googleSignIn)
	}
	client := newRESTClient(advisedTokens{credentials.TokenSource, googleSignIn}, note)
	if project := gjson.GetBytes(credentials.JSON, "quota_project_id").Str; project != "" {
		client.header.Set("X-Goog-User-Project", project)
	}
	// A project may make 60 calls a minute, which all of its readers share.
	pace := rate.NewLimiter(rate.Every(time.Minute/45), 10)

	return func(only narrowing) reader {
		return listing(func(ctx context.Context, p period, token string) ([]entry, string, error) {
			if err := pace.Wait(ctx); err != nil {
				return nil, "", err
			}
			return g.list(ctx, client, p, only, token)
		}).read
	}, nil
}

func (g gke) list(ctx context.Context, client *restClient, p period, only narrowing, token string) ([]entry, string, error) {
	filter := fmt.Sprintf(gkeFilter, g.location, g.cluster, p.Since.Format(time.RFC3339Nano), p.Until.Format(time.RFC3339Nano))
	if !only.arrivedSince.IsZero() {
		filter += fmt.Sprintf(" AND receiveTimestamp>=%q", only.arrivedSince.Format(time.RFC3339))
	}
	request, err := json.Marshal(struct {
		ResourceNames []string `json:"resourceNames"`
		Filter        string   `json:"filter"`
		OrderBy       string   `json:"orderBy"`
		PageSize      int      `json:"pageSize"`
		PageToken     string   `json:"pageToken,omitempty"`
	}{[]string{"projects/" + g.project}, filter, "timestamp asc", gkePageSize, token})
	if err != nil {
		return nil, "", err
	}
	var result struct {
		Entries       []json.RawMessage
		NextPageToken string
	}
	if err := client.call(ctx, http.MethodPost, g.endpoint+"/v2/entries:list?prettyPrint=false", request, &result); err != nil {
		return nil, "", g.explain(err, token != "")
	}
	entries := make([]entry, len(result.Entries))
	for i, text := range result.Entries {
		entries[i] = entry{at: gjson.GetBytes(text, "timestamp").Time(), text: text}
	}
	return entries, result.NextPageToken, nil
}

func (g gke) explain(err error, hadToken bool) error {
	switch refusal, ok := errors.AsType[*statusError](err); {
	case !ok:
	case refusal.status == http.StatusUnauthorized:
		return staleError{advise(err, googleSignIn)}
	case refusal.status == http.StatusForbidden:
		return advise(err, "Grant logging.logEntries.list (roles/logging.viewer) on the project "+g.project)
	case refusal.status == http.StatusBadRequest && hadToken, refusal.status == http.StatusGatewayTimeout:
		return staleError{err}
	}
	return err
}
