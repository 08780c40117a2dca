package credential

import (
	"regexp"
	"strings"
)

// A form finds credentials in running text. Its group "hide" is the credential. If it has a group "name", that must name one.
type form struct {
	*regexp.Regexp
	// ofConfiguration is set if all that the form finds is configuration, whatever its name.
	ofConfiguration bool
}

func formOf(pattern string) form { return form{Regexp: regexp.MustCompile(pattern)} }

const (
	// quoteMark may be escaped, as in JSON that lies inside a string.
	quoteMark = `\\*["']`
	named     = `(?P<name>[\w.-]+)`
	// quotedOrWord is a value. It does not end at a comma or a bracket, since a password may hold one.
	quotedOrWord = `(?:\\*"(?P<hide>[^"\n]*[^"\\\n])|'(?P<hide>[^'\n]+)|(?P<hide>[^\s"'\\{\[|>][^\s"']*))`
)

var generalForms = []form{
	formOf(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<hide>.+?)(?:-----END|$)`),
	// The user and password of a URL, and of MySQL's kind of address.
	formOf(`\w://[^\s:/@"']*:(?P<hide>\d*[^\d/\s"'][^\s"']*|\d+)@[\w\[$]`),
	formOf(`\w://(?P<hide>[\w-]{20,})@`),
	formOf(`\w:(?P<hide>[^\s"']+)@(?:tcp|unix)\(`),
	// Tokens that say who issued them, JSON web tokens, and addresses that are themselves the credential.
	formOf(`\b(?P<hide>(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_|sk-|whsec_|AIza|hvs\.|npm_|SG\.)[\w.-]{16,})`),
	formOf(`\b(?P<hide>(?:AKIA|ASIA)[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
	formOf(`(?:hooks\.slack\.com/services|/api/webhooks|webhook\.office\.com)/(?P<hide>[^\s"'\\]+)`),
	formOf(`\b(?:Bearer|Basic) (?P<hide>[\w.+/=~-]{8,})`),
	formOf(`[?&](?:sig|[\w-]*[sS]ignature|key)=(?P<hide>[^\s"'\\&]+)`),
	// A variable as YAML, JSON and Go spell it.
	{regexp.MustCompile(`(?i)\bname(?:` + quoteMark + `)?: ?(?:` + quoteMark + `)?` + named + `(?:` + quoteMark + `)?[,\s+-]*` +
		`(?:` + quoteMark + `)?value(?:` + quoteMark + `)?: *` + quotedOrWord), true},
	// A setting: in a file of lines, where it runs to the line's end or fills the block below, and anywhere else.
	formOf(`(?m)^[ \t]*` + named + `:[ \t]*[|>][+-]?\n(?P<hide>(?:[ \t]+.*\n?)+)`),
	formOf(`(?m)^[ \t]*(?:export )?` + named + `(?:[ \t]*=[ \t]*|:[ \t]+)(?P<hide>[^\s"'|>{\[].*)\n`),
	formOf(`(?m)^[ \t]*(?:requirepass|masterauth|password)[ \t]+(?P<hide>\S+)$`),
	formOf(named + `(?:` + quoteMark + `)?(?:[ \t]*=[ \t]*|:[ \t]+)` + quotedOrWord),
	formOf(named + quoteMark + `:` + quotedOrWord),
	formOf(`<` + named + `>(?P<hide>[^<]+)</`),
	// An argument.
	formOf(`(?:^|[\s"'])--?` + named + `(?:[ \t]+|` + quoteMark + `, ?)` + quotedOrWord),
	formOf(`(?:^|\s)(?:-u|--user)[ =]["']?[^\s:]+:(?P<hide>[^\s"']+)`),
	formOf(`\b(?:mysql|mariadb)\w* .*?-p(?P<hide>\S+)|\bredis-cli .*?-a +(?P<hide>\S+)`),
}

// scriptForms are looked for in values alone. In a sentence of the server's, the word after "secret" is a name.
var scriptForms = []form{
	// SQL, and the arguments of a call such as define('DB_PASSWORD', 'x').
	formOf(`(?i)\bidentified (?:with \w+ )?by +` + quotedOrWord),
	formOf(named + `(?:["'], ?|[ \t]+)["'](?P<hide>[^"'\n]+)`),
	// A setting that is parted from its value by spaces alone, or is spread over two attributes.
	formOf(`(?m)` + named + `[ \t]+(?P<hide>[^\s"';=|>{\[-][^\s;]*)[ \t]*(?:;|$)`),
	formOf(`\b(?:name|key)=["']` + named + `["']\s+value=` + quotedOrWord),
	formOf(`\b(?:rabbitmqctl (?:add_user|change_password)|htpasswd -\w*b\w* \S+) \S+ ` + quotedOrWord),
}

// httpStatus is the answer that a registry gives to a request for a token, and no token.
var httpStatus = regexp.MustCompile(`^[45]\d\d (Bad|Unauthorized|Forbidden|Not|Too|Internal|Service|Gateway)\b`)

func (v *Veil) hideForms(forms []form, text string) string {
	for _, f := range forms {
		text = v.hideForm(f, text)
	}
	return text
}

func (v *Veil) hideForm(f form, text string) string {
	var hidden strings.Builder
	for {
		match := f.FindStringSubmatchIndex(text)
		if match == nil {
			return hidden.String() + text
		}
		nameStart, nameEnd, isNamed := f.group("name", match)
		start, end, _ := f.group("hide", match)
		isWithheld := v.withholds && f.ofConfiguration
		isHarmless := isNamed && (!isCredentialName(text[nameStart:nameEnd]) || httpStatus.MatchString(text[start:]))
		if isHarmless && !isWithheld {
			// The value may hold a setting of its own, as in JAVA_OPTS=-Dpassword=x.
			hidden.WriteString(text[:nameEnd])
			text = text[nameEnd:]
			continue
		}
		value := strings.TrimRight(text[start:end], "\n")
		hidden.WriteString(text[:start] + v.standIn(value))
		text = text[start+len(value):]
	}
}

// group finds the group of a name that took part in a match.
func (f form) group(name string, match []int) (start, end int, found bool) {
	for i, candidate := range f.SubexpNames() {
		if candidate == name && match[2*i] >= 0 {
			return match[2*i], match[2*i+1], true
		}
	}
	return 0, 0, false
}

// quotation is where the API server, its field manager or a container's runtime repeats a value that it was given.
var quotation = regexp.MustCompile(
	`(?s)(?:(?:Invalid|Unsupported|Duplicate) value: |\bgot |\bexec: )(\\*"(?:[^"\\]|\\.)*"|&?[\w.]*[{\[].*[}\]]|[^\s:]+)`)

// mentionsConfiguration tells a message that is about such a field.
var mentionsConfiguration = regexp.MustCompile(`(?i)\b(env|envvar|args|command|values|parameters|data|binaryData)\b[.\[:"]|\bexec: `)

var word = regexp.MustCompile(`[\w-]+`)

// Text hides the values that a sentence quotes, such as a message of the API server or the kubelet, or a recorded command.
func (v *Veil) Text(text string) string {
	if v == nil || text == "" {
		return text
	}
	quoted := quotation.FindAllStringSubmatchIndex(text, -1)
	// The server names a variable by its place in the list, so its name cannot tell whether the value is a credential.
	if len(quoted) > 0 && (mentionsConfiguration.MatchString(text) || namesCredential(text[:quoted[0][0]])) {
		for i := len(quoted) - 1; i >= 0; i-- {
			start, end := quoted[i][2], quoted[i][3]
			isProgram := strings.HasSuffix(text[:start], "exec: ") && !strings.ContainsAny(text[start:end], " =")
			if v.withholds || !isProgram {
				text = text[:start] + v.standIn(text[start:end]) + text[end:]
			}
		}
	}
	return v.hideForms(generalForms, text)
}

// Message is Text for what a program said, which may repeat a value with nothing to tell it by.
func (v *Veil) Message(text string) string {
	if v == nil {
		return text
	}
	return v.hideKnown(v.Text(text))
}

// Command is Text for a command line that somebody recorded, which may set any variable.
func (v *Veil) Command(text string) string {
	if v != nil && v.withholds && spellsConfiguration.MatchString(text) {
		return Withheld
	}
	return v.Text(text)
}

func namesCredential(text string) bool {
	for _, name := range word.FindAllString(text, -1) {
		// The kind of the object says nothing of the field.
		if name != "Secret" && isCredentialName(name) {
			return true
		}
	}
	return false
}
