package credential

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

var (
	deployment = model.Object{Group: "apps", Resource: "deployments"}
	configMap  = model.Object{Resource: "configmaps"}
	custom     = model.Object{Group: "example.com", Resource: "releases"}
)

type field struct {
	object   model.Object
	elements string
	value    model.Value
}

func (f field) behind(veil *Veil) string {
	return string(veil.Value(f.object, model.PathOf(strings.Fields(f.elements)), f.value))
}

func variable(name, value string) field {
	return field{deployment, `.spec .containers [name="app"] .env [name="` + name + `"] .value`, quote(value)}
}

func file(content string) field { return field{configMap, `.data .app.conf`, quote(content)} }

func arguments(list model.Value) field {
	return field{deployment, `.spec .containers [name="app"] .args`, list}
}

func TestCredentialsNeverLeave(t *testing.T) {
	for _, f := range []field{
		variable("DB_PASSWORD", "canary"), variable("PGPASSWORD", "canary"), variable("STRIPE_KEY", "canary"), variable("DB_PASS", "canary"),
		variable("GITHUB_TOKEN_2", "canary"), variable("SECRET_KEY_BASE", "canary"),
		variable("DATABASE_URL", "postgres://app:canary@db/shop"), variable("CACHE", "redis://:ca@n/canary@cache:6379"),
		variable("DSN", "app:canary@tcp(db:3306)/shop"), variable("DB", "Server=db;User Id=sa;Password=canary;"),
		variable("JAVA_OPTS", "-Xmx1g -Ddb.password=canary"), variable("FEED", "https://example.com/?id=1&access_token=canary"),
		variable("A", "ghp_canary0123456789abcdefgh"), variable("B", "q7Zx4canaryL9pT2vB8nK3mW"),
		variable("HOOK", "https://hooks.slack.com/services/T0/B0/canary"),
		arguments(`["--password","canary"]`), arguments(`["--api-key=canary"]`), arguments(`["-u","me:canary"]`),
		arguments(`["sh","-c","mysql -h db -uroot -pcanary"]`), arguments(`["-c","curl -H 'Authorization: Bearer canary123' x"]`),
		arguments(`["-c","run --token canary --fast"]`),
		file("db:\n  host: db\n  password: two canary words\nport: 1\n"), file("password = \"a canary\""), file("export API_TOKEN=canary\n"),
		file("token: |\n  one\n  canary\nport: 1\n"), file(`{"db": {"password": "canary"}}`), file("<password>canary</password>"),
		file("requirepass canary\n"), file("-----BEGIN RSA PRIVATE KEY-----\ncanary\n-----END RSA PRIVATE KEY-----\n"),
		file("env:\n  - name: DB_PASSWORD\n    value: canary\n"),
		file("CREATE USER app WITH PASSWORD 'canary' LOGIN;"), file("ALTER USER b IDENTIFIED WITH caching_sha2_password BY 'canary';"),
		file("define('DB_PASSWORD', 'canary');\n"), file("[OUTPUT]\n    HTTP_Passwd canary\n    Port 1\n"),
		file(`<property name="password" value="canary"/>`), arguments(`["rabbitmqctl add_user app canary"]`),
		variable("OTEL_EXPORTER_OTLP_HEADERS", "x-team=canary"),
		{configMap, `.data .userlist.txt`, quote(`"app" "canary"`)},
		{custom, `.metadata .annotations .snippet`, `"proxy_set_header X-Api-Key canary; gzip on;"`},
		{configMap, `.data ..pgpass`, `"db:5432:shop:app:canary"`},
		{configMap, `.data .admin-password`, `"canary"`},
		{custom, `.spec .values .auth .rootPassword`, `"canary"`},
		{custom, `.spec .values`, `{"secrets":{"stripe":"canary"}}`},
		{custom, `.spec .source .helm .values`, `"password: canary"`},
		{custom, `.spec .source .helm .parameters`, `[{"name":"auth.password","value":"canary"}]`},
		{custom, `.spec .password`, `"canary"`},
		{custom, ``, `{"spec":{"containers":[{"env":[{"name":"TOKEN","value":"canary"}]}]}}`},
		{deployment, `.metadata .annotations .last-applied`, quote(`{"env":[{"name":"TOKEN","value":"canary"}]}` + "\n")},
		{deployment, `.metadata .annotations .cut`, quote(`{"env":[{"name":"TOKEN","value":"canary"},{"na…`)},
		{deployment, `.metadata .annotations .change-cause`, `"kubectl set env deploy/web DB_PASSWORD=canary --record"`},
	} {
		for _, veil := range []*Veil{Mask(), Withhold()} {
			if shown := f.behind(veil); strings.Contains(shown, "canary") || !json.Valid([]byte(shown)) {
				t.Errorf("%s %s shows as %s", f.elements, f.value, shown)
			}
		}
		if shown := f.behind(Mask().Unless(true)); shown != string(f.value) {
			t.Errorf("%s shows as %s to one who asked for it", f.value, shown)
		}
	}
}

func TestOnlyMessagesWithholdPlainConfiguration(t *testing.T) {
	for _, f := range []field{
		variable("LOG_LEVEL", "plain"), variable("TOKEN_TTL", "plain"), variable("URL", "https://db:5432/plain?to=a@example.com"),
		variable("GIT_SHA", "0123456789abcdef0123456789abcdef01234567"), variable("CLASS", "PlainRequestHandlerFactoryBean"),
		arguments(`["--port","80","--password-file","/plain"]`), file("level: plain\nmax_tokens: 5\n"),
		{deployment, `.spec .containers [name="app"] .command`, `["plain"]`},
		{custom, `.spec .values .auth .existingSecret`, `"plain"`},
		{custom, `.spec .source .helm .valuesObject`, `{"replicas":"plain"}`},
		{custom, `.spec .bootstrap .postInitSQL`, `["SELECT plain"]`},
		{custom, `.metadata .annotations .snippet`, `"add_header X-Team plain;"`},
		{custom, `.spec .postBuild .substitute .region`, `"plain"`},
		{custom, `.spec .containers`, `[{"env":[{"name":"URL","value":"plain"}]}]`},
		{custom, `.spec .manifest`, `{"kind":"ConfigMap","data":{"url":"plain"}}`},
		{custom, `.spec .template`, `"env:\n- name: A\n  value: plain"`},
		{configMap, `.metadata .annotations .last-applied`, quote(`{"data":{"url":"plain"}}`)},
	} {
		if shown := f.behind(Mask()); shown != string(f.value) {
			t.Errorf("a report shows %s as %s", f.value, shown)
		}
		if shown := f.behind(Withhold()); !strings.Contains(shown, Withheld) || strings.Contains(shown, "plain") {
			t.Errorf("a message shows %s as %s", f.value, shown)
		}
	}
}

func TestWhatIsNoCredentialStays(t *testing.T) {
	for _, f := range []field{
		{deployment, `.spec .replicas`, `3`},
		{custom, `.spec .schedule`, `"*/5 3 * * *"`},
		{deployment, `.spec .containers [name="envoy"] .image`, `"registry:5000/vault-token:1@sha256:0123456789abcdef0123456789abcdef"`},
		{deployment, `.spec .containers [name="app"] .env [name="TOKEN"] .name`, `"TOKEN"`},
		{deployment, `.spec .automountServiceAccountToken`, `false`},
		{deployment, `.spec .volumes [name="tls"] .secret .secretName`, `"tls"`},
		{deployment, `.spec .affinity`, `{"matchExpressions":[{"key":"zone","values":["a"]}],"topologyKey":"zone"}`},
		{configMap, `.metadata .labels .app`, `"web"`},
		{configMap, `.metadata .labels .env`, `"prod"`},
		{model.Object{Resource: "secrets"}, `.data .password`, `"secret#2"`},
		{configMap, `.data .password`, model.Absent},
	} {
		for _, veil := range []*Veil{Mask(), Withhold()} {
			if shown := f.behind(veil); shown != string(f.value) {
				t.Errorf("%s %s shows as %s", f.elements, f.value, shown)
			}
		}
	}
}

func TestMasksTellValuesApart(t *testing.T) {
	veil := Mask()
	var shown []string
	for _, f := range []field{variable("TOKEN", "a"), variable("TOKEN", "b"), variable("URL", "amqp://app:a@queue/shop")} {
		shown = append(shown, f.behind(veil))
	}
	if got, want := strings.Join(shown, " "), `"masked#1" "masked#2" "amqp://app:masked#1@queue/shop"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnArgumentIsHiddenWithoutItsFlagToo(t *testing.T) {
	veil, args := Mask(), arguments(`["--level","debug","--password","canary"]`)
	shown := veil.Entries(args.object, model.PathOf(strings.Fields(args.elements)), `["debug","canary"]`, model.Value(args.behind(veil)))
	if want := model.Value(`["debug","masked#1"]`); shown != want {
		t.Errorf("got %s, want %s", shown, want)
	}
}

func TestMessagesOfTheClusterLoseTheValuesThatTheyQuote(t *testing.T) {
	for _, message := range []string{
		`Job.batch "j" is invalid: spec.template: Invalid value: core.PodTemplateSpec{Env:[]core.EnvVar{Name:"A", Value:"canary"}}: immutable`,
		`spec.containers[0].env[1].value: Invalid value: "a canary": may not be set`,
		`.spec.containers[name="a"].env[name="PIN"].value: expected string, got &value.valueUnstructured{Value:canary}`,
		`Widget "w" is invalid: spec.password: Invalid value: "canary": too short`,
		`failed to create task: exec: "run --with canary": executable file not found`,
		`Readiness probe failed: Get "http://app:canary@10.0.0.1/?x=1": refused`,
		"pod updates may not change fields\n-\t\"Name\": \"TOKEN\",\n+\t\"Value\": \"canary\"",
	} {
		for _, veil := range []*Veil{Mask(), Withhold()} {
			if shown := veil.Text(message); strings.Contains(shown, "canary") {
				t.Errorf("it shows as %s", shown)
			}
		}
	}
	for _, message := range []string{
		`failed to fetch anonymous token: 401 Unauthorized`,
		`spec.replicas: Invalid value: -1: must be greater than or equal to 0`,
		`secret "db" not found`, `couldn't find key password in Secret shop/db`,
		`Secret "db" is invalid: type: Invalid value: "Opaque": field is immutable`,
		`system:serviceaccount:ci:token-refresher changed .data.password of secrets/db from secret#1 to secret#2`,
	} {
		if shown := Withhold().Text(message); shown != message {
			t.Errorf("%s shows as %s", message, shown)
		}
	}
}

func TestAValueThatIsHiddenOnceIsHiddenInMessagesToo(t *testing.T) {
	veil := Mask()
	variable("DB_PASSWORD", "canary-bird").behind(veil)
	if got, want := veil.Message(`login as application with 'canary-bird' failed`), `login as application with 'masked#1' failed`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
