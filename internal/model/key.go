package model

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
)

// KeyFingerprint identifies the key under which Secrets' values are hashed, without revealing it.
func KeyFingerprint(key []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("fieldtrail key fingerprint"))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

// Withheld is the kind of a Snapshot that could not be kept, because its hashes are under another key than
// the other evidence. It says only that the object was there, so that a Listing does not take it for gone.
const Withheld ObservationKind = "withheld"

var hashedValue = regexp.MustCompile(RedactedPrefix + `[0-9a-f]{64}`)

// HoldsHash reports whether some part of a value is a keyed hash.
func (v Value) HoldsHash() bool { return hashedValue.MatchString(string(v)) }

// HoldsHash reports whether the observation has values that can be compared only with those under the same key.
func (o *Observation) HoldsHash() bool {
	inPatch := func(w Webhook) bool { return w.Patch.HoldsHash() }
	return o.Kind != Manifest && (o.Request.HoldsHash() || o.Response.HoldsHash() || slices.ContainsFunc(o.Webhooks, inPatch))
}

// WithoutValues is the observation as a log without bodies would give it: who wrote and when, but not what.
func (o *Observation) WithoutValues() Observation {
	if o.Kind == Snapshot {
		return Observation{Object: o.Object, Kind: Withheld, Source: o.Source, Received: o.Received}
	}
	bare := *o
	bare.Bodies, bare.ResourceVersion, bare.Level = Bodies{}, 0, "Metadata"
	bare.Webhooks = nil
	for _, webhook := range o.Webhooks {
		bare.Webhooks = append(bare.Webhooks, Webhook{Name: webhook.Name})
	}
	return bare
}
