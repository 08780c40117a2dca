package query

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// FightID names a fight by its two most active sides, in no order. It is the same in every report, database and cluster.
func (c Contest) FightID() string {
	sides := c.sideNames()
	return c.fightID(sides[:min(len(sides), 2)]...)
}

// hasID reports whether an id is that of the fight in any period, in which other sides may have been the most active.
func (c Contest) hasID(start string) (id string, ok bool) {
	sides := c.sideNames()
	for _, one := range sides {
		for _, other := range sides {
			id = c.fightID(slices.Compact([]string{one, other})...)
			if strings.HasPrefix(id, start) {
				return id, true
			}
		}
	}
	return "", false
}

func (c Contest) fightID(sides ...string) string {
	return stableID("fight", c.Object, c.Parsed, slices.Sorted(slices.Values(sides))...)
}

func (c Contest) sideNames() (names []string) {
	for _, side := range c.Sides {
		name := sideName(side.Actor())
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// GroupID names a finding along with its like on other objects, as a report lists them.
func (f Finding) GroupID() string {
	if f.OriginID != "" {
		return stableID(string(f.Kind), model.Object{}, "", string(f.OriginID))
	}
	return stableID(string(f.Kind), f.Object, f.Parsed, sideName(f.Actor()), sideName(f.Other()), string(f.Webhook))
}

// SharesOrigin reports whether two findings are of objects that were deleted, or got stuck, by one cause.
func (f Finding) SharesOrigin(other Finding) bool {
	return f.OriginID != "" && f.OriginID == other.OriginID && f.Kind == other.Kind
}

// stableIDLength is in hexadecimal digits.
const stableIDLength = 10

// stableID names a fight or a group of findings by what stays the same from week to week and from
// object to object: its kind, the resource, the field without its list keys, and the sides' tools.
func stableID(kind string, object model.Object, path model.Path, sides ...string) string {
	parts := append([]string{kind, object.Group, object.Resource, pathPattern(path)}, sides...)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:stableIDLength/2])
}

// pathPattern blurs the keys of containers and the like, whose names vary with the object.
// The name of an environment variable and the member of a set stay: they are the subject.
func pathPattern(path model.Path) string {
	elements := path.Elements()
	for i, element := range elements {
		if i > 0 && elements[i-1] != ".env" && strings.HasPrefix(element, "[") && !strings.HasPrefix(element, "[=") {
			elements[i] = "[*]"
		}
	}
	return strings.Join(elements, "")
}

// sideName is one name for everybody who edits by hand, since who is on call changes.
func sideName(actor model.Actor) string {
	if actor.ByHand() {
		return "\x01by hand"
	}
	return cmp.Or(actor.Manager, actor.Username)
}
