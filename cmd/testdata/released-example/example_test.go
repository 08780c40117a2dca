package analyze_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/fixtures"
	"github.com/fieldtrail/fieldtrail/ingest"
)

// This example goes from an audit log to one object's findings, without a database.
func Example() {
	job := analyze.Job{Object: analyze.Object{Group: "apps", Resource: "deployments", Namespace: "conflict-then-force", Name: "api"}}
	options := ingest.Options{Keep: func(object analyze.Object) bool { return object == job.Object }}
	err := ingest.ReadStream(context.Background(), "audit.log.gz", fixtures.Incidents(), options, func(batch ingest.Batch) error {
		job.Observations = append(job.Observations, batch.Observations...)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	err = analyze.Run(job, func(history *analyze.History) error {
		for _, finding := range history.Findings {
			fmt.Println(finding.Severity, finding.Kind, finding.Path, "by", finding.Manager)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// medium override .spec.replicas by kubectl
	// high override .spec.replicas by pipeline
	// low conflict .spec.replicas by pipeline
}
