package cmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func (p processes) write(name, content string) {
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func TestATeamIsSentOnlyItsOwn(t *testing.T) {
	t.Parallel()
	p := processes{t, t.TempDir()}.withIncidents()
	chat := newInbox(t)
	p.write("url", chat.URL+"\n")
	p.write("rules.yaml", `teams:
- {name: scaling, namespaces: [hpa-*], notifyFile: url}
- {name: labelled, labels: {kubernetes.io/metadata.name: gitops-self-heal}}
- {name: unset, namespaces: [x], notifyEnv: NOT_SET}`)
	report := func(team string) string {
		return p.transcript("report", "contested", "--rules=rules.yaml", "--ui-url=https://trail.example.com/", "-o=json", "--team="+team)
	}
	for team, want := range map[string]string{"scaling": `["hpa-revert"]`, "labelled": `["gitops-self-heal"]`} {
		if output := report(team); gjson.Get(output, "fights.#.example.namespace").Raw != want {
			t.Errorf("the fights of %s: %.1000s", team, output)
		}
	}
	if message := chat.only(t); !strings.HasPrefix(gjson.Get(message, "fights.0.link").Str, "https://trail.example.com/finding?") {
		t.Errorf("the message: %s", message)
	}
	if output := p.transcript("report", "contested", "--ui-url=trail.example.com"); !strings.Contains(output, "is not a URL") {
		t.Errorf("an address without a scheme: %.1000s", output)
	}
	for team, want := range map[string]string{"unset": "team unset: its notifyEnv names no variable", "nobody": "it has scaling, labelled, unset"} {
		if output := report(team); !strings.Contains(output, want) {
			t.Errorf("--team %s: %s", team, output)
		}
	}
}

func TestAnAcknowledgedFightComesLast(t *testing.T) {
	t.Parallel()
	p := processes{t, t.TempDir()}.withIncidents()
	p.write("rules.yaml", "# ours\nteams:\n- {name: all, namespaces: ['*']} # everybody\n")
	fights := func() []gjson.Result {
		return gjson.Get(p.transcript("report", "contested", "--rules=rules.yaml", "-o=json"), "fights").Array()
	}
	top := fights()[0]
	found := p.transcript("overrides", top.Get("example.resource").Str+"/"+top.Get("example.name").Str, "-o=json")
	said := p.transcript("ack", gjson.Get(found, "0.finding_id").Str[:8], "--reason=fixed: next week", "--until=2w", "--rules=rules.yaml")
	after := fights()
	if last := after[len(after)-1]; last.Get("id").Str != top.Get("id").Str || last.Get("acknowledged").Str != "fixed: next week" {
		t.Errorf("after %q, the last fight is %s", said, last)
	}
	if text := readPage(t, filepath.Join(p.dir, "rules.yaml")); !strings.Contains(text, "# ours") || !strings.Contains(text, "# everybody") {
		t.Errorf("comments were lost:\n%s", text)
	}
	if said := p.transcript("ack", "abcd", "--reason=x", "--until=2001-01-01", "--rules=rules.yaml"); !strings.Contains(said, "not past") {
		t.Errorf("a day that is past: %s", said)
	}
}
