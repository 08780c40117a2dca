package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

const (
	// eksWrites is a regular expression, in which CloudWatch allows neither quotes nor groups.
	// A JSON pattern would pass over a write that CloudWatch cut off, and nobody would learn of it.
	eksWrites  = "%verb.:.create|verb.:.update|verb.:.patch|verb.:.delete%"
	eksStreams = "kube-apiserver-audit"
	awsSignIn  = "Sign in as for the aws command, such as with `aws sso login` and AWS_PROFILE"
)

// eks reads CloudWatch Logs with FilterLogEvents, or with Logs Insights where that is refused.
type eks struct {
	cluster, region string
	// infrequentAccess is set once the log group has turned out to be of that class.
	infrequentAccess bool
}

func openEKS(a address) (service, error) {
	return &eks{cluster: a.path, region: a.parameters["region"]}, nil
}

func (e *eks) delivery() delivery {
	if e.infrequentAccess {
		return delivery{settling: time.Hour, billed: true}
	}
	return delivery{overlap: 5 * time.Minute, settling: time.Hour}
}

func (e *eks) whyEmpty() string {
	return "check that audit logging was on: aws eks describe-cluster --name " + e.cluster + " --query cluster.logging"
}

func (e *eks) clusterID() string { return "eks://" + e.cluster }

func (e *eks) group() string { return "/aws/eks/" + e.cluster + "/cluster" }

func (e *eks) connect(ctx context.Context, note func(string)) (connection, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(e.region), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTimeout)))
	if err != nil {
		return nil, advise(err, awsSignIn)
	}
	e.region = settings.Region
	if e.region == "" {
		return nil, fmt.Errorf("no region is set; set AWS_REGION, or write eks://%s?region=REGION", e.cluster)
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, advise(err, awsSignIn)
	}
	client := cloudwatchlogs.NewFromConfig(settings, func(o *cloudwatchlogs.Options) { o.Retryer = awsRetryer(note) })

	return func(only narrowing) reader {
		streams := cmp.Or(only.stream, eksStreams)
		return func(ctx context.Context, p period, yield func(page) error) error {
			if !e.infrequentAccess {
				err := e.filtering(client, streams).read(ctx, p, yield)
				if !errors.Is(err, errInfrequentAccess) {
					return err
				}
				e.infrequentAccess = true
				note("The log group is of the Infrequent Access class, so it is read with Logs Insights, " +
					"which is billed by the data scanned.")
			}
			return e.insights(client, streams).read(ctx, p, yield)
		}
	}, nil
}

var errInfrequentAccess = errors.New("the log group's class does not allow FilterLogEvents")

// filtering lists the writes in the streams whose names have a prefix.
func (e *eks) filtering(client *cloudwatchlogs.Client, streams string) listing {
	return func(ctx context.Context, p period, token string) ([]entry, string, error) {
		input := &cloudwatchlogs.FilterLogEventsInput{
			LogGroupName: new(e.group()), LogStreamNamePrefix: &streams, FilterPattern: new(eksWrites),
			StartTime: new(max(p.Since.UnixMilli(), 0)), EndTime: new(p.Until.UnixMilli() - 1), // both ends are included
		}
		if token != "" {
			input.NextToken = &token
		}
		output, err := client.FilterLogEvents(ctx, input)
		if err != nil && token == "" && awsCode(err) == "InvalidOperationException" {
			return nil, "", errInfrequentAccess
		}
		if err != nil {
			return nil, "", e.explain(err, token != "")
		}
		entries := make([]entry, len(output.Events))
		for i, event := range output.Events {
			entries[i] = entry{
				at:     time.UnixMilli(aws.ToInt64(event.Timestamp)),
				text:   []byte(aws.ToString(event.Message)),
				stream: aws.ToString(event.LogStreamName),
			}
		}
		return entries, aws.ToString(output.NextToken), nil
	}
}

func awsCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// awsRetryer is as patient as restClient.
func awsRetryer(note func(string)) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.RateLimiter = 1+throttledRetries, ratelimit.None
		o.Retryables = append(o.Retryables, retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
			if _, brokeOff := errors.AsType[*smithy.DeserializationError](err); brokeOff {
				return aws.TrueTernary
			}
			return aws.UnknownTernary
		}))
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			if retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool() {
				note(throttledNote)
			} else if attempt > failedRetries {
				return 0, err
			}
			return min(firstWait<<attempt/2, longestWait/2), nil
		})
	})
}

func (e *eks) explain(err error, hadToken bool) error {
	if _, brokeOff := errors.AsType[*smithy.DeserializationError](err); brokeOff {
		return staleError{err} // throttling may have used up the attempts
	}
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	err = fmt.Errorf("the service answered %s: %s", refusal.ErrorCode(), refusal.ErrorMessage())
	switch refusal.ErrorCode() {
	case "AccessDeniedException":
		actions := "logs:FilterLogEvents"
		if e.infrequentAccess {
			actions = "logs:StartQuery and logs:GetQueryResults"
		}
		return advise(err, fmt.Sprintf("Allow %s on the log group %s in %s", actions, e.group(), e.region))
	case "ResourceNotFoundException":
		return advise(err, fmt.Sprintf("This account has no log group %s in %s: "+
			"check the name and the region, and that audit logging is on", e.group(), e.region))
	case "ExpiredTokenException", "UnrecognizedClientException":
		return staleError{advise(err, awsSignIn)}
	case "InvalidParameterException":
		if hadToken {
			return staleError{err}
		}
	}
	return err
}
