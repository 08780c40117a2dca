// Package cloud fetches audit logs from log services: CloudWatch Logs for EKS,
// Cloud Logging for GKE, Log Analytics for AKS, and Loki. It reads page by page,
// and hands a cursor over with each, from which a later fetch goes on.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Source is one cluster's audit log in a log service.
type Source struct {
	address address
	service service
}

// service is what sets one log service apart from the others.
type service interface {
	// connect finds credentials afresh. The reader tells note when it has to wait.
	connect(ctx context.Context, note func(string)) (connection, error)
	delivery() delivery
	// clusterID tells the cluster from others. It is empty if the source does not say whose log it is.
	clusterID() string
	// whyEmpty says what to check if the service has no entry at all.
	whyEmpty() string
}

// delivery says how entries that reach a service late are found.
type delivery struct {
	// overlap is how far before the newest entry every fetch starts.
	overlap time.Duration
	// settling is how long a period stays open. It is read once more after that.
	settling time.Duration
	// byArrival is set if the service can be asked for what has arrived since some time. Otherwise each stream is followed by itself.
	byArrival bool
	// billed is set if each query is paid for by the period that it scans.
	billed bool
}

// connection gives a reader of some of the entries.
type connection func(narrowing) reader

// narrowing picks entries, apart from their time. Its zero value picks all.
type narrowing struct {
	stream       string
	arrivedSince time.Time
}

// reader yields the pages of a period, oldest first. The last one ends where the period does.
type reader func(ctx context.Context, p period, yield func(page) error) error

// page is the entries from the end of the previous page until, and not at, its own end.
type page struct {
	entries []entry
	end     time.Time
	// cut says that the service holds more entries than it would give.
	cut bool
}

// entry is one record, with the time under which the service files it.
type entry struct {
	at   time.Time
	text []byte
	// stream names the sender, in the service's own terms. It is empty if the service does not say.
	stream string
}

// scheme is one way to write a source.
type scheme struct {
	form string
	// names is how many stand between the slashes. Zero is for a host and any path.
	names      int
	parameters []string
	open       func(address) (service, error)
}

var (
	lokiScheme = scheme{`loki://HOST?query={job="audit"}`, 0, []string{"query", "tenant"}, openLoki}
	schemes    = map[string]scheme{
		"eks":       {"eks://CLUSTER", 1, []string{"region"}, openEKS},
		"gke":       {"gke://PROJECT/LOCATION/CLUSTER", 3, []string{"endpoint"}, openGKE},
		"aks":       {"aks://WORKSPACE_ID/RESOURCE_GROUP/CLUSTER", 3, []string{"table", "plan", "endpoint"}, openAKS},
		"loki":      lokiScheme,
		"loki+http": lokiScheme,
	}

	// plainName admits nothing that could end a string in a service's query language.
	plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:()-]*$`)
)

// Parse reads the address of a source, and contacts nothing. It takes these forms:
//
//	eks://CLUSTER
//	gke://PROJECT/LOCATION/CLUSTER
//	aks://WORKSPACE_ID/RESOURCE_GROUP/CLUSTER
//	loki://HOST?query={job="audit"}
func Parse(text string) (*Source, error) {
	var a address
	a.scheme, text, _ = strings.Cut(text, "://")
	scheme, known := schemes[a.scheme]
	if !known {
		return nil, fmt.Errorf("%s:// is no log service that fieldtrail reads; use %s, %s, %s or %s, or download the files first",
			a.scheme, schemes["eks"].form, schemes["gke"].form, schemes["aks"].form, lokiScheme.form)
	}
	path, query, _ := strings.Cut(text, "?")
	a.path = strings.TrimSuffix(path, "/")
	if strings.Contains(a.path, "@") {
		return nil, errors.New("a source is stored and shown, so it may hold no credentials; " +
			"give them in the environment, such as LOKI_USERNAME and LOKI_PASSWORD")
	}
	names := a.names()
	isOdd := func(name string) bool { return !plainName.MatchString(name) }
	if scheme.names > 0 && (len(names) != scheme.names || slices.ContainsFunc(names, isOdd)) {
		return nil, fmt.Errorf("%s is not of the form %s", a, scheme.form)
	}
	if err := a.setParameters(query, scheme.parameters); err != nil {
		return nil, err
	}
	service, err := scheme.open(a)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.place(), err)
	}
	return &Source{a, service}, nil
}

// String is the address in its one spelling, under which the cursor and the evidence are stored.
func (s *Source) String() string { return s.address.String() }

// address is a source taken apart. It is no URL, because people type LogQL as it is, with its + and %.
type address struct {
	scheme, path string
	parameters   map[string]string
}

func (a *address) setParameters(query string, known []string) error {
	a.parameters = map[string]string{}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		key, value, _ := strings.Cut(pair, "=")
		if !slices.Contains(known, key) {
			return fmt.Errorf("%s has no parameter %q; it takes %s", a.place(), key, strings.Join(known, ", "))
		}
		if _, repeated := a.parameters[key]; repeated {
			return fmt.Errorf("%s: give %s only once", a.place(), key)
		}
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		a.parameters[key] = value
	}
	return nil
}

func (a address) names() []string { return strings.Split(a.path, "/") }

// place is the address without its parameters.
func (a address) place() string { return a.scheme + "://" + a.path }

func (a address) String() string {
	text, separator := a.place(), "?"
	for _, key := range slices.Sorted(maps.Keys(a.parameters)) {
		text += separator + key + "=" + strings.NewReplacer("%", "%25", "&", "%26").Replace(a.parameters[key])
		separator = "&"
	}
	return text
}

// endpoint is where a provider's token will be sent.
func (a address) endpoint(standard string) (string, error) {
	given := a.parameters["endpoint"]
	if given == "" {
		return standard, nil
	}
	u, err := url.Parse(given)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && (u.Scheme != "http" || u.Hostname() != "127.0.0.1") {
		return "", fmt.Errorf("endpoint must be an https URL without credentials, such as %s", standard)
	}
	return strings.TrimSuffix(given, "/"), nil
}
