package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// PrincipalOf names the person or pipeline behind a username, from the user's extra keys.
// It is empty where the username says as much.
func PrincipalOf(username string, extra map[string][]string) string {
	first := func(key string) string {
		if values := extra[key]; len(values) > 0 {
			return values[0]
		}
		return ""
	}
	arn := first("arn")
	if strings.HasPrefix(username, "arn:") {
		arn = username
	}
	role, inARN := assumedRole(arn)
	var principal string
	switch session := cmp.Or(first("sessionName"), inARN); {
	case Actor{Username: username}.IsControlPlane():
	case session != "" && (strings.Contains(role, "/AWSReservedSSO_") || !isMadeUp(session)):
		principal = session
	case session != "" && strings.Contains(username, session):
		principal = cmp.Or(role, first("canonicalArn"), strings.TrimRight(strings.Replace(username, session, "", 1), ":/-"))
	case arn != username && strings.Contains(arn, ":user/"): // IAM users who are mapped to one username
		principal = arn[strings.LastIndexByte(arn, '/')+1:]
	case first("principalid") != "": // Rancher, whose usernames are ids
		principal = first("username")
	}
	if principal == username {
		return ""
	}
	return principal
}

// assumedRole splits the ARN of an AWS session into its role's ARN and its name.
func assumedRole(arn string) (role, session string) {
	account, rest, isSession := strings.Cut(arn, ":assumed-role/")
	if !isSession {
		return "", ""
	}
	name, session, _ := strings.Cut(rest, "/")
	return strings.Replace(account, ":sts:", ":iam:", 1) + ":role/" + name, session
}

var (
	// serialNumber matches a number or a hash that stands on its own, and a time glued to a word.
	serialNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[-_.=,+])([0-9]+|[0-9a-f]*[0-9][a-f][0-9a-f]{5,}|[0-9a-f]{5,}[0-9][a-f][0-9a-f]*|[0-9a-f]{10,})($|[-_.=,+])|[0-9]{9}`)
	})
	// libraryWords are in the session names that SDKs choose when nobody else does.
	libraryWords = []string{"session", "sdk", "botocore", "eksgettokenauth", "terraform", "pulumi"}
	// pipelineWords name build services, and what people call their accounts.
	pipelineWords = []string{
		"ci", "cd", "cicd", "pipeline", "deploy", "deployer", "runner", "bot", "automation", "gha", "github", "githubactions", "gitlab",
		"gitlabrunner", "jenkins", "codebuild", "awscodebuild", "codepipeline", "circleci", "buildkite", "bitbucket",
		"teamcity", "atlantis", "spinnaker",
	}
)

// isMadeUp reports whether a program, and not a person's login, gave a session its name.
func isMadeUp(session string) bool {
	isMachineMade := hasWord(session, libraryWords) || hasWord(session, pipelineWords) || serialNumber().MatchString(session)
	return isMachineMade && !strings.Contains(session, "@")
}

func hasWord(name string, words []string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}

// Who is the principal, or else the username.
func (a Actor) Who() string {
	if a.Principal == "" && strings.HasPrefix(a.Username, "arn:") {
		return cmp.Or(PrincipalOf(a.Username, nil), a.Username)
	}
	return cmp.Or(a.Principal, a.Username)
}

// isNamedPerson reports whether a login stands behind the username, and not a role.
func (a Actor) isNamedPerson() bool {
	who := a.Who()
	return who != a.Username && !strings.HasPrefix(who, "arn:") && !strings.HasPrefix(a.Username, who+":") && !a.isNamedPipeline()
}

// isNamedPipeline recognises a cloud's role, session or account that is called after a build service.
func (a Actor) isNamedPipeline() bool {
	who := a.Who()
	if strings.HasPrefix(who, "arn:") || who != a.Username && strings.HasPrefix(a.Username, who+":") {
		return hasWord(a.Username, pipelineWords)
	}
	return who != a.Username && !strings.Contains(who, "@") && hasWord(who, pipelineWords)
}
