package fix

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// byActor makes the ways of a remedy that is the business of the finding's own actor, if that is a deployer.
func byActor(ways func(*plan) []Fix) func(Situation) []Fix {
	return func(s Situation) []Fix {
		d, found := s.deployerAs(s.Actor)
		if !found || s.Path == "" {
			return nil
		}
		return ways(s.plan(d))
	}
}

// askAgain undoes a reset.
func askAgain(p *plan) []Fix {
	p.restore([]model.Field{{Path: p.Path, Value: p.Old}}, "ask again for the value that it had")
	if p.Autoscaler.Document != model.Absent && p.Path.Key() == "replicas" {
		p.note("The manifest and %s then both set the count. "+
			"`fieldtrail fix` on the finding that this raises hands it over without a reset.", p.Autoscaler.Object)
	}
	return []Fix{p.fix("Put " + spell.Path(p.Path) + " back in the manifest")}
}

// acceptAdmission has the manifest ask for what admission makes of it.
func acceptAdmission(p *plan) []Fix {
	p.adopt(p.Path, "ask for what admission allows")
	p.reclaimed = nil
	p.note("To have the value that was asked for instead, get the policy changed or this object exempted.")
	return []Fix{p.fix("Accept the value that is stored"), ignoreRule(p, "admission")}
}

// stopSending drops a field that the server does not store.
func stopSending(p *plan) []Fix {
	isStored := locate(p.Live.Document, p.Path).path == p.Path
	if isStored || !p.asks(p.Manager, p.Path) {
		return nil
	}
	p.settle(p.Path)
	p.edit(p.Path, model.Absent, "drop the field, or move it to where the schema has it")
	p.rehearsal.Drop = append(p.rehearsal.Drop, p.Path)
	return []Fix{p.fix("Stop sending " + spell.Path(p.Path))}
}

// goServerSide moves the client-side deployer in a finding to server-side apply.
func goServerSide(s Situation) []Fix {
	i := slices.IndexFunc(s.Live.Deployers, func(d model.Deployer) bool {
		return !d.Style.ServerSide && (d.Actor.Manager == s.Manager || d.Actor.Manager == s.Other.Manager)
	})
	if i < 0 {
		return nil
	}
	p := s.plan(s.Live.Deployers[i])
	toServerSide := p.tool.Fixes.ServerSide
	if toServerSide.Note != "" {
		p.note("%s", toServerSide.Note)
	}
	switch {
	case toServerSide.Option.Path != "":
		p.edit(toServerSide.Option.Path, quoted(toServerSide.Option.Text), "add this to any options that it has")
		p.unplayable = true
	case p.takesFlags():
		p.flags = []string{"--server-side=true"}
		p.note("A deploy is then refused where another writer has set a different value. " +
			"`fieldtrail check -f FILE --server-side` shows that beforehand.")
	default:
		return nil
	}
	return []Fix{p.fix("Apply server-side, from now on")}
}
