package ingest

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/redact"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// longestMessage has room for the names that a refusal gives, which come first.
const longestMessage = 600

var (
	// serversOwnWords matches a message up to where it may begin to quote the request.
	serversOwnWords = regexp.MustCompile(`(?s)^.*?(?:denied (?:the )?request|failed calling webhook "[^"]*"|is invalid)`)
	// quotesNothing matches the whole of a message that holds only names.
	quotesNothing = regexp.MustCompile(`^(?:Unauthorized$|\S+ "[^"]*" (?:not found|already exists)$|Operation cannot be fulfilled on |` +
		`\S+(?: "[^"]*")? is forbidden: (?:User "|exceeded quota: |unable to create new content ))`)
	// rejectedValue starts the value that validation quotes, which may be the whole of a patch.
	rejectedValue = regexp.MustCompile(`(?:Invalid|Unsupported|Duplicate) value|Not found: `)
)

// refusalMessage returns the server's reason for refusing a request, without anything that may be a Secret's value.
func refusalMessage(status rawjson.Value, code int, object model.Object) string {
	if code < http.StatusBadRequest {
		return ""
	}
	message := status.Get("message").String()
	// The reason for a bad request quotes the body that could not be decoded.
	mayQuoteSecret := redact.MayHoldSecrets(object) || code == http.StatusBadRequest && !serversOwnWords.MatchString(message)
	if mayQuoteSecret && !quotesNothing.MatchString(message) {
		message = serversOwnWords.FindString(message)
	}
	if value := rejectedValue.FindStringIndex(message); value != nil {
		message = message[:value[1]]
	}
	// A refused update of a pod goes on with a diff of its spec.
	message, _, _ = strings.Cut(message, "\n@@")
	message = message[:min(len(message), longestMessage)]
	return strings.Clone(strings.ToValidUTF8(message, ""))
}
