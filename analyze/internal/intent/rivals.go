package intent

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// LongestSilence is how long one of two applications that share an object may leave it to the other, and still count as wanting it.
const LongestSilence = 2 * time.Hour

// Heard is when the deployer last showed that it has this intent.
func (i *Intent) Heard() time.Time { return clock.Later(i.By.At, i.Confirmed) }

// isFrom reports whether a write is by the intent's own application, under whatever manager.
func (i *Intent) isFrom(by *record.Write) bool {
	return i.By.Deployer.MayBe(by.Deployer) && i.By.Subresource == by.Subresource
}

// contendsWith reports whether the intent's application took the object from a writer, who has now come back.
// An object that has only moved from one application to another keeps one intent.
func (i *Intent) contendsWith(by *record.Write) bool {
	return i.By.Deployer.Differs(by.Deployer) && i.TookFrom == by.Deployer && by.At.Sub(i.Heard()) < LongestSilence
}

// rivalOf names the other application of a writer's kind that has an intent, if there is one.
func (d *Deployers) rivalOf(by *record.Write) model.DeployerName {
	for _, i := range slices.Backward(d.memory.All) {
		if i.By.Deployer.Kind() == by.Deployer.Kind() && i.By.Deployer.Differs(by.Deployer) {
			return i.By.Deployer
		}
	}
	return ""
}

// Confirm reports whether a dry run repeats its deployer's intent, and notes that it still holds.
func (d *Deployers) Confirm(by *record.Write, manifest model.Value) bool {
	own := d.find(func(i *Intent) bool { return i.isFrom(by) })
	if own == nil || own.Derived || !object.Equal(own.Manifest, manifest) {
		return false
	}
	own.Confirmed = by.At
	d.memory.All = slices.DeleteFunc(d.memory.All,
		func(i *Intent) bool { return i.TookFrom == by.Deployer && i != own && !i.contendsWith(by) })
	return true
}

// GaveUp reports whether an application's own object shows that it has ceased to want this one, since it last deployed it.
func (d *Deployers) GaveUp(application model.DeployerName) bool {
	if !application.Named() {
		return false
	}
	id := d.subject.Object()
	member := model.InventoryEntry{Group: id.Group, Kind: object.Text(d.stored(), "kind"), Namespace: id.Namespace, Name: id.Name}
	left := d.context.Settings.LeftAt(id.Cluster, application, member)
	deployedSince := func(i *Intent) bool { return i.By.Deployer.MayBe(application) && i.Heard().After(left) }
	return !left.IsZero() && d.find(deployedSince) == nil
}

// Yielded reports whether an intent's application shared the object with another, and has given it up.
func (d *Deployers) Yielded(i *Intent) bool { return d.rivalOf(i.By) != "" && d.GaveUp(i.By.Deployer) }
