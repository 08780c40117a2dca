package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// plan gathers the steps of a fix that ends in one deployer's deploy. edits.go has its changes to the manifest,
// and owners.go those to managedFields and the last-applied annotation.
type plan struct {
	Situation
	model.DeployStyle
	deployer model.Deployer
	tool     *tool.Tool

	// The steps are what comes first, the edits, the commands, the deploy with its flags, and then what comes afterwards.
	first, edits, commands, afterwards []Step
	flags, notes                       []string
	// deploysBy, if set, is a setting whose change brings the deploy about.
	deploysBy *Step

	// settled holds the fields that the steps already see to.
	settled []model.Path
	// Other managers are to let go of reclaimed, and the deployer of handedOver.
	reclaimed, handedOver []model.Path
	// reclaimAs is the manager for the patch that reclaims, if it needs one of its own.
	reclaimAs string
	// changed holds the fields whose values are meant to change.
	changed   []model.Path
	restored  []model.Field
	rehearsal model.Rehearsal
	// unplayable is set where the manifest that will be deployed is not the last accepted one with edits that can be rehearsed.
	unplayable bool
}

func (s Situation) plan(d model.Deployer) *plan {
	return &plan{Situation: s, DeployStyle: d.Style, deployer: d, tool: tool.OfStyle(d.Style),
		rehearsal: model.Rehearsal{Deployer: d.Style}}
}

func (p *plan) note(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}

// patchesRelease reports whether the deployer is Helm, or embeds it, and deploys client-side.
func (p *plan) patchesRelease() bool { return p.tool.Releases() && !p.ServerSide }

// takesFlags is false for the tools that deploy by themselves, and for a program that embeds one under a manager of its own.
func (p *plan) takesFlags() bool {
	embedded := p.tool.Releases() && p.Manager != p.tool.Deploys.Manager
	return p.tool.Fixes.TakesFlags && !embedded
}

// tested reports whether such a fix has been followed with this deployer.
func (p *plan) tested() bool {
	if p.tool.Fixes.TestedOnFights {
		return p.Cure() == finding.CureEndFight || p.Cure() == finding.CureAcceptAdmission
	}
	return p.tool.Fixes.Tested && p.takesFlags() == p.tool.Fixes.TakesFlags
}

// settle reports whether a field has yet to be seen to, and from then on it is.
func (p *plan) settle(path model.Path) bool {
	if slices.ContainsFunc(p.settled, path.Within) {
		return false
	}
	p.settled = append(p.settled, path)
	return true
}

func (p *plan) run(step Step, request model.RehearsedRequest) {
	p.commands = append(p.commands, step)
	p.rehearsal.Requests = append(p.rehearsal.Requests, request)
}

func (p *plan) patch(operations Patch, why string) { p.patchAs("", operations, why) }

// patchAs patches under a manager, or without one under kubectl's own.
func (p *plan) patchAs(manager string, operations Patch, why string) {
	step := operations.step(p.Object, why)
	if manager != "" {
		step.Run = append(step.Run, "--field-manager="+manager)
	}
	p.run(step, model.RehearsedRequest{Manager: cmp.Or(manager, model.PatchManager), Method: model.MethodJSONPatch,
		Body: operations.body()})
}

// fix completes the plan with the deploy.
func (p *plan) fix(title string) Fix {
	p.keepOtherChanges()
	p.reclaim()
	p.letGo()
	steps := slices.Concat(p.first, p.edits, p.commands, p.deploySteps(), p.afterwards)
	for i := range steps {
		steps[i].Untested = !p.tested()
	}
	fix := Fix{Title: title, Steps: steps, Notes: p.notes, about: p.changed}
	playable := p.tool.Deploys.Playable || !p.tool.Known()
	if playable && !p.unplayable && len(p.flags) == 0 {
		fix.rehearsal = &p.rehearsal
	}
	return fix
}

func (p *plan) deploySteps() []Step {
	step := Step{Why: "Deploy as usual.", Deploy: append([]string{}, p.flags...)}
	switch {
	case p.deploysBy != nil:
		return []Step{*p.deploysBy}
	case len(p.flags) > 0:
		step.Why = "Deploy with these flags added."
	case !p.tool.Deploys.Unattended:
	case len(p.edits) > 0:
		step.Why = "Merge that only now, and let it sync."
	case p.tool.Fixes.Force != nil:
		return p.forceDeploy(step)
	default:
		step.Why = "Have it sync."
	}
	return []Step{step}
}

// forceDeploy is for a controller that would not deploy a manifest which has not changed.
func (p *plan) forceDeploy(usual Step) []Step {
	request, wait := p.tool.Fixes.Force(p.Live.Document, strconv.FormatInt(p.Live.AsOf.UnixMilli(), 10))
	if request == nil {
		usual.Why = "Force an upgrade, since " + p.tool.Title + " makes none while the chart and its values stay the same."
		return []Step{usual}
	}
	return []Step{
		{Why: "Force an upgrade, which also runs the chart's hooks. " + p.tool.Title + " makes none while nothing changes.", Run: request},
		{Why: "Wait until it has taken that up.", Run: wait},
	}
}
