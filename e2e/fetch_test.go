//go:build e2e

package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/fieldtrail/fieldtrail/internal/cloudtest"
)

// startMoto returns the URL of moto, an imitation of AWS that was written by others.
func startMoto(t *testing.T) string {
	moto := exec.Command("moto_server", "--host", "127.0.0.1", "--port", "0")
	moto.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}
	stderr := must(moto.StderrPipe())
	if err := moto.Start(); err != nil {
		t.Fatalf("%v; install moto from conda-forge or PyPI, and put moto_server on the PATH", err)
	}
	t.Cleanup(func() {
		_ = moto.Process.Kill()
		_ = moto.Wait() // It reports the kill.
	})
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for log := bufio.NewScanner(stderr); log.Scan(); {
		if url := address.FindString(log.Text()); url != "" {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return url
		}
	}
	t.Fatal("moto_server ended before it listened")
	return ""
}

// moto ignores the filter pattern and the streams' prefix, so those are left to the tests of ingest/cloud.
func TestFetchFromMoto(t *testing.T) {
	url, group := startMoto(t), new("/aws/eks/prod/cluster")
	client := cloudwatchlogs.New(cloudwatchlogs.Options{
		Region: "eu-west-1", BaseEndpoint: &url, Credentials: credentials.NewStaticCredentialsProvider("fake", "fake", ""),
	})
	must(client.CreateLogGroup(t.Context(), &cloudwatchlogs.CreateLogGroupInput{LogGroupName: group}))
	put := func(stream string, log []cloudtest.Entry) {
		must(client.CreateLogStream(t.Context(), &cloudwatchlogs.CreateLogStreamInput{LogGroupName: group, LogStreamName: &stream}))
		for entries := range slices.Chunk(log, 2000) {
			input := &cloudwatchlogs.PutLogEventsInput{LogGroupName: group, LogStreamName: &stream}
			for _, e := range entries {
				input.LogEvents = append(input.LogEvents, types.InputLogEvent{Timestamp: new(e.At.UnixMilli()), Message: &e.Event})
			}
			must(client.PutLogEvents(t.Context(), input))
		}
	}
	start := time.Now().Add(-2 * time.Hour)
	put("kube-apiserver-audit-a", cloudtest.Log("a", "patch", start, time.Second, 6000))
	put("kube-apiserver-audit-b", cloudtest.Log("b", "update", start, time.Second, 6000))

	d := newDesk(t, "AWS_ENDPOINT_URL="+url, "AWS_ACCESS_KEY_ID=fake", "AWS_SECRET_ACCESS_KEY=fake", "AWS_REGION=eu-west-1", "AWS_EC2_METADATA_DISABLED=true")
	if got := d.try("ingest", "eks://prdo"); got.code != 1 || !strings.Contains(got.stderr, "no log group /aws/eks/prdo/cluster in eu-west-1") {
		t.Errorf("a misspelt cluster: %+v", got)
	}
	if said := d.run("ingest", "eks://prod"); !strings.Contains(said, "Read 12000 audit events") {
		t.Errorf("the first fetch, of two pages: %s", said)
	}
	put("kube-apiserver-audit-c", cloudtest.Log("late", "patch", start.Add(10*time.Minute), 10*time.Minute, 10))
	if said := d.run("ingest", "eks://prod"); !strings.Contains(said, "new among them: 10") {
		t.Errorf("the second fetch: %s", said)
	}
	if writes := d.query("SELECT count(*) AS n FROM writes").Get("0.n").Int(); writes != 12010 {
		t.Errorf("there are %d writes, want 12010", writes)
	}
}
