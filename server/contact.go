package server

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/atomicfile"
)

// contact tells the owner of a database how to reach the server that holds it.
// The token is good for reading, and only while that server runs.
type contact struct {
	URL      string `json:"url"`
	Token    string `json:"token"`
	Database string `json:"database"`
}

// pingPath answers a contact's token at once, however busy the server is.
const pingPath = "/ping"

func contactPath(database string) string { return identify(database) + ".serve" }

func (c contact) write(database string) error {
	c.Database = identify(database)
	os.Remove(contactPath(database)) // One that was left behind would pass on its mode.
	return atomicfile.Write(contactPath(database), 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(c) })
}

// Holder returns a client of the server that holds a database, if one does and
// answers. Its contact alone proves nothing: a killed server leaves it behind.
func Holder(ctx context.Context, database string) (*Client, bool) {
	var found contact
	content, err := os.ReadFile(contactPath(database))
	if err != nil || json.Unmarshal(content, &found) != nil || found.Database != identify(database) {
		return nil, false
	}
	client, err := NewClient(ClientOptions{URL: found.URL, Token: found.Token})
	if err != nil || !isLoopback(client.url.Hostname()) {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err = call[struct{}](ctx, client, pingPath, struct{}{})
	return client, err == nil
}

// identify tells a database from a copy of it, which may have come with a copy of its contact.
func identify(database string) string {
	path := absolute(database)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
