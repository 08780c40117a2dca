package credential

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// credentialEndings end a word that names a credential, as in PGPASSWORD.
	credentialEndings = []string{
		"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "credential", "credentials",
	}
	// credentialWords are too short, or too common, to count anywhere but at the end of a name.
	credentialWords = []string{
		"pass", "pwd", "pw", "pin", "auth", "authorization", "bearer", "creds", "salt", "pepper", "pat", "cookie", "hmac",
		"pgpass", "netrc", "userlist", "dockercfg", "dockerconfigjson", "keytab", // files that hold nothing else
	}
	// groupWords name a map whose members are all credentials.
	groupWords = []string{"secret", "secrets", "credentials", "passwords", "tokens", "keys"}
	// harmlessEndings say that the value is about a credential, and is not one.
	harmlessEndings = []string{
		"name", "names", "namespace", "ref", "file", "path", "dir", "mode", "type", "kind", "class", "provider", "enabled", "url", "uri",
		"endpoint", "ttl", "timeout", "expiry", "seconds", "length", "size", "limit", "count", "version", "user", "username", "checksum",
	}
	// harmlessKeys come before "key" where it is a map's, and not a lock's.
	harmlessKeys = []string{
		"topology", "label", "annotation", "public", "partition", "sort", "routing", "cache", "primary", "foreign", "merge",
	}
)

var wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// wordsOf splits DB_PASSWORD, dbPassword and db.password alike.
func wordsOf(name string) []string {
	words := wordPattern.FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func lastWord(name string) string {
	words := wordsOf(name)
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// isAboutCredential recognises a reference or a setting, such as secretName or TOKEN_TTL.
func isAboutCredential(name string) bool {
	return slices.Contains(harmlessEndings, lastWord(name)) || strings.HasPrefix(name, "existing") || strings.HasPrefix(name, "checksum/")
}

func isCredentialName(name string) bool {
	words := wordsOf(strings.TrimSuffix(name, ".txt"))
	if len(words) == 0 || isAboutCredential(name) {
		return false
	}
	last := len(words) - 1
	if words[last] == "key" && last > 0 {
		return !slices.Contains(harmlessKeys, words[last-1])
	}
	// An acronym runs into the next word, as in DBPassword.
	joined := strings.Join(words, "")
	return slices.Contains(credentialWords, words[last]) || slices.ContainsFunc(credentialEndings, func(ending string) bool {
		endsWith := func(word string) bool { return strings.HasSuffix(word, ending) }
		return endsWith(joined) || slices.ContainsFunc(words, endsWith)
	})
}

// announcesCredential reports whether an argument is the credential that the flag before it names.
func announcesCredential(flag, argument string) bool {
	if !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") || strings.HasPrefix(argument, "--") {
		return false
	}
	isLogin := (flag == "-u" || flag == "--user") && strings.Contains(argument, ":")
	return isLogin || isCredentialName(flag)
}

// setsHeaders recognises the headers that an exporter sends, which are there to authenticate it whatever they are called.
func setsHeaders(name, text string) bool {
	return lastWord(name) == "headers" && strings.Contains(text, "=")
}

var (
	base64Text = regexp.MustCompile(`^[\w+/-]{20,}={0,2}$`)
	hexText    = regexp.MustCompile(`^(?i)[0-9a-f]{32,}$`)
	hashName   = regexp.MustCompile(`(?i)sha|commit|digest|hash|checksum|revision|version|image|tag|git`)
	// switches finds the places where a text changes between small letters, capitals and digits.
	switches = regexp.MustCompile(`[a-z][A-Z0-9]|[0-9][A-Za-z]|[A-Z][0-9]`)
)

// looksRandom recognises a generated key by its form alone. Words, even run together, switch case far less often.
func looksRandom(name, text string) bool {
	if hexText.MatchString(text) {
		return !hashName.MatchString(name)
	}
	const lettersPerSwitch = 6
	mixed := text != strings.ToLower(text) && text != strings.ToUpper(text)
	return mixed && base64Text.MatchString(text) && len(switches.FindAllString(text, -1))*lettersPerSwitch >= len(text)
}
