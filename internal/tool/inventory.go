package tool

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Inventory says where a tool's own object lists the objects of its application. It is zero where release records do.
type Inventory struct {
	// Path is the list's, in gjson's syntax. Read reads an entry, and says whether the manifests still have its object.
	Path string
	Read func(entry gjson.Result) (member model.InventoryEntry, wanted bool)
	// Unsure, if set, recognises an own object whose list cannot be trusted to be whole.
	Unsure func(body model.Value) bool
}

// InventoryIn reads the members of the application that an object defines, if it is some tool's own and lists them.
func InventoryIn(id model.Object, body model.Value) (deployer model.DeployerName, members []model.InventoryEntry) {
	t := definedBy(id)
	inventory := t.Settings.Inventory
	if inventory.Read == nil {
		return "", nil
	}
	for _, entry := range inventory.in(body).Array() {
		if member, _ := inventory.Read(entry); member.Name != "" {
			members = append(members, member)
		}
	}
	return t.Deployer(t.Settings.Read(id, body).Application), members
}

func (i Inventory) in(body model.Value) gjson.Result { return gjson.Get(string(body), i.Path) }

func (i Inventory) wanted(list gjson.Result) map[model.InventoryEntry]bool {
	members := map[model.InventoryEntry]bool{}
	for _, entry := range list.Array() {
		member, wanted := i.Read(entry)
		members[member] = wanted
	}
	return members
}

// mostDepartures bounds what is remembered of an application that names its objects anew at each deploy.
const mostDepartures = 32

// followInventory notes which objects leave an application, and whether it is deleted itself.
func (l *Ledger) followInventory(inventory Inventory, e Event) {
	switch {
	case inventory.Read == nil || e.After == e.Before:
		return
	case e.After == model.Absent:
		l.Departures, l.DeletedAt = nil, e.Time()
		return
	}
	l.DeletedAt = time.Time{}
	before, after := inventory.in(e.Before), inventory.in(e.After)
	if before.Raw == after.Raw {
		return
	}
	wanted := inventory.wanted(after)
	l.Departures = slices.DeleteFunc(l.Departures, func(d model.Departure) bool { return wanted[d.Entry] })
	if inventory.Unsure != nil && inventory.Unsure(e.After) {
		return
	}
	for _, entry := range before.Array() {
		if member, wasWanted := inventory.Read(entry); wasWanted && !wanted[member] {
			l.Departures = append(l.Departures, model.Departure{Entry: member, At: e.Time()})
		}
	}
	l.Departures = l.Departures[max(len(l.Departures)-mostDepartures, 0):]
}

// argoInventory is empty while Argo CD cannot render the manifests.
var argoInventory = Inventory{
	Path: "status.resources",
	Read: func(entry gjson.Result) (model.InventoryEntry, bool) {
		return model.InventoryEntry{
			Group: entry.Get("group").Str, Kind: entry.Get("kind").Str, Namespace: entry.Get("namespace").Str, Name: entry.Get("name").Str,
		}, !entry.Get("requiresPruning").Bool()
	},
	Unsure: func(body model.Value) bool {
		status := field(body, "status", "sync", "status").Str
		return status != "Synced" && status != "OutOfSync"
	},
}

// kustomizationInventory has ids of the form NAMESPACE_NAME_GROUP_KIND, in which two underscores stand for a name's colon.
var kustomizationInventory = Inventory{
	Path: "status.inventory.entries",
	Read: func(entry gjson.Result) (model.InventoryEntry, bool) {
		parts := strings.Split(entry.Get("id").Str, "_")
		last := len(parts) - 1
		if last < 3 {
			return model.InventoryEntry{}, false
		}
		name := strings.ReplaceAll(strings.Join(parts[1:last-1], "_"), "__", ":")
		return model.InventoryEntry{Group: parts[last-1], Kind: parts[last], Namespace: parts[0], Name: name}, true
	},
	Unsure: func(body model.Value) bool { return !field(body, "status", "inventory").Exists() },
}
