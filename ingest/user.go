package ingest

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/ingest/internal/envelope"
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
)

// safeExtraKeys are the keys of user.extra that tell who is behind a username.
// The others may hold anything, and some hold credentials.
var safeExtraKeys = []string{
	"authentication.kubernetes.io/pod-name", "authentication.kubernetes.io/pod-uid",
	"authentication.kubernetes.io/node-name", "authentication.kubernetes.io/node-uid",
	"authentication.kubernetes.io/credential-id",
	"arn", "canonicalArn", "sessionName", "principalId", // EKS
	"oid",                     // AKS
	"username", "principalid", // Rancher
}

// maxUsers bounds a parser's cache of users.
const maxUsers = 4096

type user struct {
	name   string
	groups []string
	extra  map[string][]string
}

// readUsers fills in as whom a request was made, and by whom if that is someone else.
func (p *parser) readUsers(o *Observation, e *envelope.Event) {
	u := p.user(e.User)
	impersonated := p.user(e.ImpersonatedUser)
	if impersonated.name != "" && impersonated.name != u.name {
		o.Impersonator, o.ImpersonatorExtra, u = u.name, u.extra, impersonated
	}
	o.Username, o.Groups, o.Extra = u.name, u.groups, u.extra
}

func (p *parser) user(info rawjson.Value) user {
	u, cached := p.users[string(info)]
	if cached {
		return u
	}
	u = user{name: p.word(info.Get("username")), groups: p.wordsOf(info.Get("groups"))}
	for key, list := range info.Get("extra").Members() {
		values := p.wordsOf(list)
		if values != nil && slices.Contains(safeExtraKeys, string(key)) {
			if u.extra == nil {
				u.extra = map[string][]string{}
			}
			u.extra[string(key)] = values
		}
	}
	if len(p.users) == maxUsers {
		clear(p.users)
	}
	p.users[string(info)] = u
	return u
}

func (p *parser) wordsOf(list rawjson.Value) (words []string) {
	for element := range list.Elements() {
		if element.IsString() {
			words = append(words, p.word(element))
		}
	}
	return words
}
