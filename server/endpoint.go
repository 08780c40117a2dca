package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 1024
	minTokenLength = 16
)

// EndpointOptions say where to listen and whom to let in. All but Address name files, as serve's flags do.
type EndpointOptions struct {
	Address                    string
	TLSCert, TLSKey            string
	SendToken, ReadToken       string
	SendClientCA, ReadClientCA string
}

// Endpoint is a bound address, and the rules for those who connect to it.
type Endpoint struct {
	options  EndpointOptions
	listener net.Listener
	access   access
}

// Listen binds the address, unless the options would leave it open to the network.
func Listen(options EndpointOptions) (*Endpoint, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	send, sendErr := loadCredential(options.SendToken, options.SendClientCA)
	read, readErr := loadCredential(options.ReadToken, options.ReadClientCA)
	if err := errors.Join(sendErr, readErr); err != nil {
		return nil, err
	}
	if send.token != "" && send.token == read.token || send.authorities != nil && send.authorities.Equal(read.authorities) {
		return nil, errors.New("sending and reading have the same credential; give each its own, " +
			"so that whoever sends events cannot read them")
	}
	listener, err := options.bind("--listen")
	if err != nil {
		return nil, err
	}
	send.anyone = send.none() && listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	return &Endpoint{options: options, listener: listener, access: access{send: send, read: read}}, nil
}

// bind listens on the address, which the user gave with a flag.
func (o EndpointOptions) bind(flag string) (net.Listener, error) {
	tlsConfig, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", o.Address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	listener = netutil.LimitListener(listener, maxConnections)
	if tlsConfig != nil {
		listener = tls.NewListener(listener, tlsConfig)
	}
	return listener, nil
}

// Validate checks that the options go together. It touches neither files nor the network.
func (o EndpointOptions) Validate() error {
	host, _, err := net.SplitHostPort(o.Address)
	switch {
	case err != nil:
		return fmt.Errorf("--listen %s is not HOST:PORT, such as 127.0.0.1:9880", o.Address)
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case o.TLSCert == "" && o.SendClientCA+o.ReadClientCA != "":
		return errors.New("client certificates need TLS; add --tls-cert and --tls-key")
	case isLoopback(host):
		return nil
	case o.TLSCert == "" || o.SendToken+o.SendClientCA+o.ReadToken+o.ReadClientCA == "":
		return fmt.Errorf("%s can be reached from other machines, so it needs TLS (--tls-cert, --tls-key) and a credential: "+
			"--send-token-file or --send-client-ca for the API server, --read-token-file or --read-client-ca for questions", o.Address)
	}
	return nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

func loadCredential(tokenFile, authorityFile string) (c credential, err error) {
	if tokenFile != "" {
		content, err := os.ReadFile(tokenFile)
		if err != nil {
			return c, fmt.Errorf("cannot read the token: %w", err)
		}
		c.token = strings.TrimSpace(string(content))
		if len(c.token) < minTokenLength || strings.ContainsAny(c.token, " \t\r\n") {
			return c, fmt.Errorf("%s must hold one token of at least %d characters; make one with `openssl rand -hex 32`", tokenFile,
				minTokenLength)
		}
	}
	if authorityFile != "" {
		c.authorities, err = loadAuthorities(authorityFile)
	}
	return c, err
}

func loadAuthorities(file string) (*x509.CertPool, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the certificate authority: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s holds no certificate; it must be PEM, starting with -----BEGIN CERTIFICATE-----", file)
	}
	return pool, nil
}

// tlsConfig is nil without a certificate.
func (o EndpointOptions) tlsConfig() (*tls.Config, error) {
	if o.TLSCert == "" {
		return nil, nil
	}
	current, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("cannot load %s and %s: %w", o.TLSCert, o.TLSKey, err)
	}
	var mutex sync.Mutex
	loaded := time.Now()
	config := &tls.Config{
		MinVersion: tls.VersionTLS12,
		// Certificates are renewed in place. Until both files are, the old pair serves on.
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			mutex.Lock()
			defer mutex.Unlock()
			if time.Since(loaded) > time.Minute {
				if renewed, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey); err == nil {
					current = renewed
				}
				loaded = time.Now()
			}
			certificate := current
			return &certificate, nil
		},
	}
	if o.SendClientCA+o.ReadClientCA != "" {
		config.ClientAuth = tls.RequestClientCert // Each route verifies it against its own authority.
	}
	return config, nil
}

// Close lets go of the address.
func (e *Endpoint) Close() error { return e.listener.Close() }

// URL is where the endpoint answers. For all of a machine's addresses it has the machine's name.
func (e *Endpoint) URL() string {
	host, _, _ := net.SplitHostPort(e.options.Address)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	_, port, _ := net.SplitHostPort(e.listener.Addr().String())
	if e.options.TLSCert == "" {
		return "http://" + net.JoinHostPort(host, port)
	}
	return "https://" + net.JoinHostPort(host, port)
}

// Instructions is a kubeconfig for the API server's audit webhook, with the
// API server's flags in comments. It names the token's file, never the token.
func (e *Endpoint) Instructions() string {
	cluster := fmt.Sprintf("server: %q", e.URL()+AuditPath)
	if e.options.TLSCert != "" {
		cluster += fmt.Sprintf("\n      certificate-authority: %q # or the authority that signed it", absolute(e.options.TLSCert))
	}
	user := "{}"
	switch {
	case e.options.SendToken != "":
		user = fmt.Sprintf("{tokenFile: %q}", absolute(e.options.SendToken))
		if e.options.TLSCert == "" {
			user += " # kube-apiserver sends it only over TLS: add --tls-cert and --tls-key"
		}
	case e.options.SendClientCA != "":
		user = "{client-certificate: apiserver.crt, client-key: apiserver.key} # signed by --send-client-ca"
	}
	return fmt.Sprintf(instructions, cluster, user)
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

const instructions = `# Save this as fieldtrail.kubeconfig and the output of "fieldtrail policy" as
# fieldtrail-policy.yaml. Then start kube-apiserver with:
#   --audit-policy-file=fieldtrail-policy.yaml
#   --audit-webhook-config-file=fieldtrail.kubeconfig
#   --audit-webhook-batch-max-wait=1s
#   --audit-webhook-truncate-enabled
#   --audit-webhook-truncate-max-event-size=8388608
apiVersion: v1
kind: Config
current-context: fieldtrail
contexts:
  - name: fieldtrail
    context: {cluster: fieldtrail, user: kube-apiserver}
clusters:
  - name: fieldtrail
    cluster:
      %s
users:
  - name: kube-apiserver
    user: %s
`
