package model

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// Release is what may be kept of one revision's Helm record. Its JSON names are part of the database format.
type Release struct {
	Application
	Revision int `json:"revision"`
	// Chart is NAME-VERSION, and Status is Helm's own word.
	Chart      string       `json:"chart,omitempty"`
	Status     string       `json:"status,omitempty"`
	Action     DeployAction `json:"action,omitempty"`
	RollbackTo int          `json:"rollbackTo,omitempty"`
	ServerSide bool         `json:"serverSide,omitempty"`
	DeployedAt time.Time    `json:"deployedAt,omitzero"`
	// Inputs is a keyed hash of the chart and the values from which the revision was rendered.
	Inputs string `json:"inputs,omitempty"`
	// Key is the fingerprint of the key under which the manifests are sealed.
	Key string `json:"key,omitempty"`
	// Objects travel with the record only until Observation.Manifests hands them out.
	Objects []ReleasedObject `json:"-"`
}

// ReleasedObject is one object of a release, with its sealed manifest.
type ReleasedObject struct {
	Object   Object
	Manifest Value
}

// Pending reports whether the run that writes the revision has yet to end.
func (r *Release) Pending() bool { return strings.HasPrefix(r.Status, "pending-") }

// ReleaseRecord reads the name of a Secret or ConfigMap in which Helm keeps a revision.
func (o Object) ReleaseRecord() (release Application, revision int, ok bool) {
	rest, ok := strings.CutPrefix(o.Name, "sh.helm.release.v1.")
	dot := strings.LastIndex(rest, ".v")
	if !ok || dot < 1 || o.Group != "" || o.Resource != "secrets" && o.Resource != "configmaps" {
		return Application{}, 0, false
	}
	revision, err := strconv.Atoi(rest[dot+len(".v"):])
	return Application{Namespace: o.Namespace, Name: rest[:dot]}, revision, err == nil
}

// IsReleaseRecord reports whether Helm keeps a revision in the object.
func (o Object) IsReleaseRecord() bool {
	_, _, ok := o.ReleaseRecord()
	return ok
}

// Manifests turns a release record into evidence about each of the release's objects, so that
// no object's history has to read the record's.
func (o *Observation) Manifests() []Observation {
	if o.Release == nil || o.Kind == Manifest {
		return nil
	}
	release := *o.Release
	release.Objects = nil
	manifests := make([]Observation, len(o.Release.Objects))
	for i, released := range o.Release.Objects {
		released.Object.Cluster = o.Object.Cluster
		manifests[i] = Observation{
			Object: released.Object, Kind: Manifest, Source: o.Source, Received: o.Received, AuditID: o.AuditID,
			Username: o.Username, Extra: o.Extra, UserAgent: o.UserAgent, Release: &release, Bodies: Bodies{Request: released.Manifest},
		}
	}
	return manifests
}

// SealedPrefix starts the JSON string that stands for a scalar of a release's manifest.
const SealedPrefix = "sealed:"

// Sealer returns a function that replaces a scalar by its keyed hash. text is a string's content, or any other scalar's JSON.
func Sealer(key []byte) func(text string, isString bool) Value {
	mac := hmac.New(sha256.New, key)
	return func(text string, isString bool) Value {
		mac.Reset()
		mac.Write([]byte(SealedPrefix + strconv.FormatBool(isString) + ":" + text))
		return Value(`"` + SealedPrefix + hex.EncodeToString(mac.Sum(nil)[:12]) + `"`)
	}
}

// IsSealed reports whether the value, or a part of it, is known only by its hash.
func (v Value) IsSealed() bool { return strings.Contains(string(v), `"`+SealedPrefix) }
