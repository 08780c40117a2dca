package cloudtest

import (
	"fmt"
	"time"
)

// Log is n requests with one verb, a step apart. Their audit IDs are the prefix and a count.
func Log(prefix, verb string, start time.Time, step time.Duration, n int) []Entry {
	log := make([]Entry, n)
	for i := range log {
		at := start.Add(time.Duration(i) * step).UTC()
		log[i] = Entry{At: at, Event: fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"%s-%d","stage":"ResponseComplete",`+
			`"requestURI":"/api/v1/namespaces/shop/configmaps/cm-%d","verb":%q,"user":{"username":"writer@example.com"},`+
			`"objectRef":{"resource":"configmaps","namespace":"shop","name":"cm-%[3]d","apiVersion":"v1"},"responseStatus":{"code":200},`+
			`"requestReceivedTimestamp":%[5]q,"stageTimestamp":%[5]q}`, prefix, i, i%10, verb, at.Format("2006-01-02T15:04:05.000000Z"))}
	}
	return log
}

// OnServer is a log as another API server's.
func OnServer(server int, log []Entry) []Entry {
	for i := range log {
		log[i].Server = server
	}
	return log
}
