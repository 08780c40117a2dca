package spell

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestSanitize(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 日本 → 👩‍💻": "naïve 日本 → 👩‍💻",
		"\x1b[2Jred":     `\x1b[2Jred`,
		"a\nb\tc\r":      `a\nb\tc\r`,
		"\u009b\x7f":     `\u009b\x7f`,
		"txt.\u202eexe":  `txt.\u202eexe`,
		"\xff":           `\xff`,
	} {
		if got := Sanitize(text); got != want {
			t.Errorf("Sanitize(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0ms", 250 * time.Millisecond: "250ms", 1590 * time.Millisecond: "1.6s", 90 * time.Second: "1m 30s",
		2 * time.Hour: "2h", 50*time.Hour + 10*time.Minute: "2d 2h",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestUser(t *testing.T) {
	for username, want := range map[string]string{
		"oncall@example.com":                               "oncall@example.com",
		"system:node:worker":                               "system:node:worker",
		"system:serviceaccount:ci:deployer":                "ci:deployer",
		"system:serviceaccount:kube-system:job-controller": "job-controller",
	} {
		if got := User(username); got != want {
			t.Errorf("User(%q) = %q, want %q", username, got, want)
		}
	}
}

func TestPath(t *testing.T) {
	for elements, want := range map[string]string{
		`.spec .replicas`: "replicas",
		`.spec`:           "spec",
		`.spec .template .spec .containers [name="app"] .image`: "containers[app].image",
		`.spec .ports [port=80,protocol="TCP"] .name`:           `ports[port=80,protocol="TCP"].name`,
		`.spec.template .x`:  "spec.template.x",
		`.data .a[name="b"]`: `data.a[name="b"]`,
	} {
		if got := Path(model.PathOf(strings.Fields(elements))); got != want {
			t.Errorf("%s is spelt %s, want %s", elements, got, want)
		}
	}
}

func TestDifference(t *testing.T) {
	for _, test := range []struct {
		before, after model.Value
		want          string
	}{
		{`"a\nb\nb\nc\n"`, `"a\nb\nx\nc\n"`, `["b"] ["x"]`},
		{`[{"host":"a"},{"host":"b"}]`, `[{"host":"a"}]`, `["{\"host\":\"b\"}"] []`},
		{`{"app":"web","tier":{"n":9007199254740993}}`, `{"app":"web","tier":{"n":1}}`, `["tier: n: 9007199254740993"] ["tier: n: 1"]`},
		{`"{\"spec\":{\"replicas\":1,\"x\":2}}\n"`, `"{\"spec\":{\"replicas\":3,\"x\":2}}\n"`, `["spec: replicas: 1"] ["spec: replicas: 3"]`},
		{`["a","b"]`, `["b","a"]`, `[] []`},
		{`"a"`, `"b"`, `[] []`},
		{model.Absent, `["a"]`, `[] []`},
	} {
		if lost, added := Difference(test.before, test.after); fmt.Sprintf("%q %q", lost, added) != test.want {
			t.Errorf("%s to %s lost %q and added %q, want %s", test.before, test.after, lost, added, test.want)
		}
	}
}

func TestAShellReadsALineAsItsArguments(t *testing.T) {
	for arg, want := range map[string]string{
		"deploy/web":           `deploy/web`,
		"it's":                 `'it'\''s'`,
		"a\nkubectl delete 'x": `$'a\012kubectl delete \047x'`,
		"\\n\u202e":            `$'\134n\342\200\256'`,
	} {
		if got := ShellLine(arg); got != want {
			t.Errorf("%q is spelt %s, want %s", arg, got, want)
		}
	}
}
