package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"mime"
	"net/http"
	"net/url"
	"strings"
)

// role is what a request wants to do.
type role string

const (
	sending role = "send"
	reading role = "read"
)

// credential is what admits a request to one role.
type credential struct {
	token       string
	authorities *x509.CertPool
	// anyone is for loopback, where kube-apiserver without TLS cannot present anything.
	anyone bool
}

func (c credential) none() bool { return c.token == "" && c.authorities == nil }

func (c credential) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Comparing digests hides the token's length too.
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(c.token))
	return c.token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

func (c credential) hasCertificate(r *http.Request) bool {
	if c.authorities == nil || r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return false
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range r.TLS.PeerCertificates[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := r.TLS.PeerCertificates[0].Verify(x509.VerifyOptions{
		Roots: c.authorities, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return err == nil
}

type access struct{ send, read credential }

// roles tells what a request's credentials are good for. A certificate that
// sends never reads, even where the two authorities overlap.
func (a access) roles(r *http.Request) map[role]bool {
	sender := a.send.hasCertificate(r)
	return map[role]bool{
		sending: sender || a.send.hasToken(r),
		reading: a.read.hasToken(r) || !sender && a.read.hasCertificate(r),
	}
}

func (a access) require(wanted role, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch roles := a.roles(r); {
		case roles[wanted], wanted == sending && a.send.anyone:
			next(w, r)
		case roles[sending], roles[reading]:
			http.Error(w, "this credential may not "+string(wanted), http.StatusForbidden)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="fieldtrail"`)
			http.Error(w, "a valid token or client certificate is needed to "+string(wanted), http.StatusUnauthorized)
		}
	}
}

// refuseBrowsers keeps web pages from reaching a server on their visitor's
// machine. They give themselves away by Origin or, after DNS rebinding, by
// Host. With TLS, which every address but loopback has, rebinding cannot work.
func refuseBrowsers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Origin") != "":
			http.Error(w, "requests from web pages are refused", http.StatusForbidden)
		case r.TLS == nil && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "without TLS, the Host header must be localhost or a loopback address", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// requireJSON refuses the content types that a web page can post without asking first.
func requireJSON(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		if kind != "application/json" && kind != "application/x-ndjson" {
			http.Error(w, "set Content-Type to application/json", http.StatusUnsupportedMediaType)
			return
		}
		next(w, r)
	}
}
