// Package helm opens Helm's release records, in memory only. A record holds the chart's values and the
// rendered manifest, and so is as secret as anything in them. Out of it come a few facts about the
// revision, and a manifest in which keyed hashes stand for the values.
package helm

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/klauspost/compress/gzip"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/redact"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// maxUnpacked bounds a record, which the API server lets be one megabyte when packed.
const maxUnpacked = 32 << 20

var statuses = []string{
	"pending-install", "pending-upgrade", "pending-rollback", "deployed", "superseded", "failed", "uninstalling", "uninstalled",
}

// Read returns what may be kept of the record in a body of the observation, or nil if it does not open.
// The manifest comes along where it tells what Helm wants: as a run begins, and once it is deployed.
// resource gives the plural of a kind.
func (m *Memo) Read(o *model.Observation, body rawjson.Value, redactor redact.Redactor, resource func(kind string) string) *model.Release {
	application, revision, isRecord := o.Object.ReleaseRecord()
	if !isRecord {
		return nil
	}
	record := unpack(body.Get("data", "release").Text(), o.Object.IsSecret())
	if !record.IsObject() {
		return nil
	}
	info, chart := record.Get("info"), record.Get("chart", "metadata")
	release := &model.Release{Application: application, Revision: revision, ServerSide: record.Get("apply_method").Is("ssa")}
	if status := info.Get("status").String(); slices.Contains(statuses, status) {
		release.Status = status
	}
	if name := chart.Get("name").String(); name != "" {
		release.Chart = name + "-" + chart.Get("version").String()
	}
	at, err := time.Parse(time.RFC3339, info.Get("last_deployed").String())
	if err == nil && at.Year() > 1970 {
		release.DeployedAt = at.UTC().Truncate(time.Microsecond)
	}
	release.Action, release.RollbackTo = action(release.Status, info.Get("description").String())

	stored := o.Kind == model.Snapshot || o.Succeeded() && !o.DryRun && o.Verb != model.VerbDelete && o.Verb != model.VerbDeleteCollection
	if stored && len(redactor.Key) > 0 && (release.Status == "deployed" || release.Pending() && o.Verb == model.VerbCreate) {
		release.Key = model.KeyFingerprint(redactor.Key)
		release.Inputs = inputsOf(record, redactor.Key)
		release.Objects = m.sealManifest(record.Get("manifest").Text(), application, redactor, resource)
	}
	return release
}

// inputsOf is a keyed hash of all that a revision was rendered from. It leaves out the times of the chart's files,
// which differ between two checkouts of one commit.
func inputsOf(record rawjson.Value, key []byte) string {
	mac, chart := hmac.New(sha256.New, key), record.Get("chart")
	write := func(parts ...rawjson.Value) {
		for _, part := range parts {
			mac.Write(part)
			mac.Write([]byte{0})
		}
	}
	write(valuesOf(record), chart.Get("metadata"), chart.Get("lock", "digest"))
	for _, folder := range []string{"templates", "files"} {
		for file := range chart.Get(folder).Elements() {
			write(file.Get("name"), file.Get("data"))
		}
	}
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// valuesOf lays the user's values over the chart's, since --reuse-values copies them from the one into the other.
func valuesOf(record rawjson.Value) rawjson.Value {
	given, defaults := record.Get("config"), record.Get("chart", "values")
	if !given.IsObject() {
		return defaults
	}
	if !defaults.IsObject() {
		defaults = rawjson.Value("{}")
	}
	merged, err := jsonpatch.MergePatch(defaults, given)
	sorted := jsontext.Value(merged)
	if err != nil || sorted.Canonicalize() != nil {
		return slices.Concat(defaults, given)
	}
	return rawjson.Value(sorted)
}

// unpack undoes a Secret's base64, Helm's own, and gzip. It returns nil for what is no record.
func unpack(text []byte, inSecret bool) rawjson.Value {
	var err error
	if inSecret {
		if text, err = base64.StdEncoding.AppendDecode(nil, text); err != nil {
			return nil
		}
	}
	if text, err = base64.StdEncoding.AppendDecode(nil, text); err != nil {
		return nil
	}
	if packed, err := gzip.NewReader(bytes.NewReader(text)); err == nil {
		if text, err = io.ReadAll(io.LimitReader(packed, maxUnpacked)); err != nil {
			return nil
		}
	}
	record, ok := rawjson.Parse(text)
	if !ok {
		return nil
	}
	return record
}

// ownDescription matches the descriptions that Helm writes itself. Users can replace them, and
// that of a failure quotes the values that were refused, so none is kept.
var ownDescription = regexp.MustCompile(`^(?:(Install|Upgrade) complete$|(Rollback) to (\d{1,9})$|(Upgrade|Rollback) "[^"]*" failed)`)

func action(status, description string) (action model.DeployAction, rollbackTo int) {
	if match := ownDescription.FindStringSubmatch(description); match != nil {
		action, rollbackTo = model.DeployAction(strings.ToLower(match[1]+match[2]+match[4])), rawjson.Value(match[3]).Int()
	}
	begun, pending := strings.CutPrefix(status, "pending-")
	if pending && action != model.DeployAction(begun) {
		return model.DeployAction(begun), 0
	}
	return action, rollbackTo
}
