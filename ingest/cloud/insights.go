package cloud

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/fieldtrail/fieldtrail/internal/clock"
)

const (
	insightsQuery = `fields @timestamp, @logStream, @message` +
		` | filter toMillis(@timestamp) >= %d and toMillis(@timestamp) < %d` +
		` and @logStream like /^%s/ and @message like /verb.:.(create|update|patch|delete)/`
	// insightsLimit is the most rows that a query gives.
	insightsLimit = 10_000
)

// insights reads the writes in the streams whose names have a prefix, with Logs Insights.
func (e *eks) insights(client *cloudwatchlogs.Client, streams string) windows {
	ask := func(ctx context.Context, p period, limit int) (answer, error) {
		started, err := client.StartQuery(ctx, &cloudwatchlogs.StartQueryInput{
			LogGroupName: new(e.group()),
			QueryString:  new(fmt.Sprintf(insightsQuery, p.Since.UnixMilli(), p.Until.UnixMilli(), regexp.QuoteMeta(streams))),
			// These are whole seconds. The query's own bounds are the exact ones.
			StartTime: new(max(p.Since.Unix(), 0)), EndTime: new(p.Until.Unix() + 1),
			Limit: new(int32(limit)),
		})
		// A period from before the log group was made, or before its retention, is refused.
		if awsCode(err) == "MalformedQueryException" && beforeRetention.MatchString(err.Error()) {
			return answer{}, nil
		}
		if err != nil {
			return answer{}, e.explain(err, false)
		}
		results, err := e.await(ctx, client, started.QueryId)
		if err != nil {
			return answer{}, err
		}
		return answerOf(results, limit)
	}
	return windows{ask: ask, usualLimit: insightsLimit, highestLimit: insightsLimit}
}

var beforeRetention = regexp.MustCompile(`creation time|retention`)

func (e *eks) await(ctx context.Context, client *cloudwatchlogs.Client, query *string) (*cloudwatchlogs.GetQueryResultsOutput, error) {
	for clock.Pause(ctx, firstWait) {
		results, err := client.GetQueryResults(ctx, &cloudwatchlogs.GetQueryResultsInput{QueryId: query})
		if err != nil {
			return nil, e.explain(err, false)
		}
		switch status := results.Status; {
		case status == types.QueryStatusComplete:
			return results, nil
		case status == types.QueryStatusTimeout:
			return nil, tooMuchError{errors.New("the query timed out")}
		case status != types.QueryStatusScheduled && status != types.QueryStatusRunning:
			return nil, staleError{fmt.Errorf("the query ended as %s", status)}
		}
	}
	return nil, ctx.Err()
}

func answerOf(results *cloudwatchlogs.GetQueryResultsOutput, limit int) (got answer, _ error) {
	for _, row := range results.Results {
		cells := map[string]string{}
		for _, cell := range row {
			cells[aws.ToString(cell.Field)] = aws.ToString(cell.Value)
		}
		at, err := time.Parse(time.DateTime, cells["@timestamp"])
		if err != nil {
			return got, fmt.Errorf("a row of the answer has no time: %w", err)
		}
		got.entries = append(got.entries, entry{at: at, text: []byte(cells["@message"]), stream: cells["@logStream"]})
	}
	rows := len(got.entries)
	if rows >= limit || results.Statistics != nil && results.Statistics.RecordsMatched > float64(rows) {
		got.partial = fmt.Sprintf("it has more than the %d rows that it gave", rows)
	}
	return got, nil
}
