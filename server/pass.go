package server

import (
	"crypto/subtle"
	"net"
	"net/http"
)

// takePass reports whether a request has the site's own token, which on loopback keeps out the machine's other users.
// It moves one from the address into a cookie, so that no link on a page holds it, and any link can be passed on.
func (s *Site) takePass(w http.ResponseWriter, r *http.Request) bool {
	isPass := func(given string) bool {
		return s.pass != "" && subtle.ConstantTimeCompare([]byte(given), []byte(s.pass)) == 1
	}
	// Browsers do not keep the cookies of two ports apart.
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	name := "fieldtrail-" + port

	if isPass(r.URL.RawQuery) {
		http.SetCookie(w, &http.Cookie{Name: name, Value: s.pass, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		r.URL.RawQuery = ""
		return true
	}
	cookie, err := r.Cookie(name)
	return err == nil && isPass(cookie.Value)
}
