package cmd

import (
	"context"

	"github.com/fieldtrail/fieldtrail/server"
)

// remoteSource is the server that --server names, or else the one that holds
// --db. It is nil if the file is there to be opened.
func (a *app) remoteSource(ctx context.Context, options sourceOptions) (*server.Client, error) {
	var client *server.Client
	if a.server != "" {
		var err error
		client, err = server.NewClient(server.ClientOptions{
			URL:   a.server,
			Token: a.getenv("FIELDTRAIL_TOKEN"),
			CA:    a.getenv("FIELDTRAIL_SERVER_CA"),
			Cert:  a.getenv("FIELDTRAIL_CLIENT_CERT"),
			Key:   a.getenv("FIELDTRAIL_CLIENT_KEY"),
		})
		if err != nil {
			return nil, usagef("%w", err)
		}
	} else if holder, ok := server.Holder(ctx, a.db); ok {
		client = holder
	}
	if client != nil && options.allowFiles {
		return nil, usagef("a running server never lets SQL read files; leave out --allow-files, or stop the server")
	}
	return client, nil
}
