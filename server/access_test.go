package server

import (
	"crypto/tls"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/fixtures/controlplane"
)

const sendToken, readToken = "send-0123456789abcdef", "read-0123456789abcdef"

func TestOnlyLoopbackMayBeUnprotected(t *testing.T) {
	for _, test := range []struct {
		options EndpointOptions
		valid   bool
	}{
		{EndpointOptions{Address: "127.0.0.1:9880"}, true},
		{EndpointOptions{Address: "localhost:9880"}, true},
		{EndpointOptions{Address: "[::1]:9880"}, true},
		{EndpointOptions{Address: "9880"}, false},
		{EndpointOptions{Address: ":9880"}, false},
		{EndpointOptions{Address: "localhost.example.com:9880"}, false},
		{EndpointOptions{Address: "0.0.0.0:9880", SendToken: "t"}, false},
		{EndpointOptions{Address: "0.0.0.0:9880", TLSCert: "c", TLSKey: "k"}, false},
		{EndpointOptions{Address: "0.0.0.0:9880", TLSCert: "c", SendToken: "t"}, false},
		{EndpointOptions{Address: "127.0.0.1:9880", SendClientCA: "ca"}, false},
		{EndpointOptions{Address: "0.0.0.0:9880", TLSCert: "c", TLSKey: "k", SendToken: "t"}, true},
		{EndpointOptions{Address: "0.0.0.0:9880", TLSCert: "c", TLSKey: "k", SendClientCA: "ca"}, true},
	} {
		if err := test.options.Validate(); (err == nil) != test.valid {
			t.Errorf("%+v: %v", test.options, err)
		}
	}
}

func TestWeakCredentialsAreRefused(t *testing.T) {
	dir := t.TempDir()
	token, empty := writeFile(t, filepath.Join(dir, "token"), sendToken), writeFile(t, filepath.Join(dir, "empty"), "\n")
	for want, options := range map[string]EndpointOptions{
		"the same credential":    {SendToken: token, ReadToken: token},
		"at least 16 characters": {SendToken: empty},
		"holds no certificate":   {TLSCert: "c", TLSKey: "k", SendClientCA: empty},
	} {
		options.Address = "127.0.0.1:0"
		if _, err := Listen(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEachCredentialHasOneRole(t *testing.T) {
	dir := t.TempDir()
	identity := func(name string) controlplane.Identity { return must(controlplane.NewIdentity(dir, name)) }
	own, sender, reader, stranger := identity("server"), identity("sender"), identity("reader"), identity("stranger")
	f := newFixture(t, EndpointOptions{
		TLSCert: own.CertFile, TLSKey: own.KeyFile,
		SendToken:    writeFile(t, filepath.Join(dir, "send"), sendToken+"\n"),
		ReadToken:    writeFile(t, filepath.Join(dir, "read"), readToken),
		SendClientCA: sender.CertFile,
		// The authorities overlap, as they do when one bundle holds both.
		ReadClientCA: writeFile(t, filepath.Join(dir, "bundle"), string(reader.CertPEM)+string(sender.CertPEM)),
	})
	f.start(t)
	for _, test := range []struct {
		name, token string
		certificate *controlplane.Identity
		send, read  int
	}{
		{"nothing", "", nil, 401, 401},
		{"a wrong token", sendToken + "x", nil, 401, 401},
		{"a stranger's certificate", "", &stranger, 401, 401},
		{"the send token", sendToken, nil, 200, 403},
		{"the read token", readToken, nil, 403, 200},
		{"the sender's certificate", "", &sender, 200, 403},
		{"the reader's certificate", "", &reader, 403, 200},
	} {
		f.client = own.Client()
		if c := test.certificate; c != nil {
			f.client.Transport.(*http.Transport).TLSClientConfig.Certificates = []tls.Certificate{must(tls.LoadX509KeyPair(c.CertFile, c.KeyFile))}
		}
		send := f.send(AuditPath, eventList(), "Authorization", "Bearer "+test.token)
		read := f.send(queryPath, `{"sql":"SELECT 1"}`, "Authorization", "Bearer "+test.token)
		if send.status != test.send || read.status != test.read {
			t.Errorf("%s: send %d and read %d, want %d and %d", test.name, send.status, read.status, test.send, test.read)
		}
	}

	client := must(NewClient(ClientOptions{URL: f.url, CA: own.CertFile, Cert: reader.CertFile, Key: reader.KeyFile}))
	if _, err := client.AdHoc(t.Context(), "SELECT 1"); err != nil {
		t.Errorf("a client with the reader's certificate: %v", err)
	}
	if _, err := must(NewClient(ClientOptions{URL: f.url})).AdHoc(t.Context(), "SELECT 1"); err == nil || !strings.Contains(err.Error(), "FIELDTRAIL_SERVER_CA") {
		t.Errorf("a client without the authority: %v", err)
	}
	if text := f.config.Endpoint.Instructions(); strings.Contains(text, sendToken) || !strings.Contains(text, f.url+AuditPath) {
		t.Errorf("the instructions must hold the URL and not the token:\n%s", text)
	}
}

func TestLoopbackIsClosedToReadersAndWebPages(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	f.start(t)
	for _, test := range []struct {
		path    string
		headers []string
		status  int
	}{
		{queryPath, nil, 401},
		{selectPath, []string{"Authorization", "Bearer "}, 401},
		{portraitPath, nil, 401},
		{AuditPath, []string{"Origin", "https://example.com"}, 403},
		{AuditPath, []string{"Host", "rebound.example.com:9880"}, 403},
		{AuditPath, []string{"Content-Type", "text/plain"}, 415},
	} {
		if got := f.send(test.path, eventList(event("a")), test.headers...); got.status != test.status {
			t.Errorf("%s with %q: %d, want %d", test.path, test.headers, got.status, test.status)
		}
	}
	if stored := f.ledger.stored(); len(stored) > 0 {
		t.Errorf("refused requests stored %q", stored)
	}
}
