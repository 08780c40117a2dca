package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/ingest/cluster"
	"github.com/fieldtrail/fieldtrail/internal/credential"
	"github.com/fieldtrail/fieldtrail/internal/manifest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/tool"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
)

type checkOptions struct {
	liveChoice
	files      []string
	deploy     model.DeployFlags
	prune      bool
	format     outputFormat
	rulesFile  string
	rules      []query.Rule
	showValues bool
}

// veil withholds all configuration from Markdown, which is made for a comment on a pull request.
func (o checkOptions) veil() *credential.Veil {
	if o.format == checkMarkdown {
		return credential.Withhold().Unless(o.showValues)
	}
	return credential.Mask().Unless(o.showValues)
}

// release is the one that --release names, if any.
func (o checkOptions) release() model.Application {
	if o.deploy.Release == "" {
		return model.Application{}
	}
	return model.Application{Namespace: o.Namespace, Name: o.deploy.Release}
}

const checkMarkdown outputFormat = "markdown"

func (a *app) checkCommand() *cobra.Command {
	var (
		o                 = checkOptions{format: outputTable}
		serverSide, force bool
	)
	command := &cobra.Command{
		Use:   "check -f FILE|DIR|-",
		Short: "Say what deploying manifests would do, and whose changes it would undo",
		Long: `Say what deploying manifests would do to each object, and whose changes it would undo or be refused on.
On manifests that have not changed, that is a drift report. It never changes the cluster.

Without --tool, --release, --server-side, --field-manager or --force-conflicts, each object is deployed
as it last was. With any of them, the others take the tool's defaults.`,
		Example: `  fieldtrail check -f manifests/ -n shop
  kustomize build overlays/prod | fieldtrail check -f - --live
  helm template shop ./chart | fieldtrail check -f - -n shop --release shop --fail-on medium -o markdown`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("server-side") {
				o.deploy.ServerSide = &serverSide
			}
			if command.Flags().Changed("force-conflicts") {
				o.deploy.Force = &force
			}
			if !command.Flags().Changed("prune") {
				o.prune = o.deploy.Release != ""
			}
			if err := checkDeployFlags(o.deploy); err != nil {
				return usagef("%w", err)
			}
			if err := checkLiveFlags(command); err != nil && !o.chosen {
				return err
			}
			return a.check(command.Context(), o)
		},
	}
	flags := command.Flags()
	flags.StringSliceVarP(&o.files, "file", "f", nil, "manifest `file`, a folder of them, or - for stdin; may be repeated")
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "`namespace` of the manifests that name none")
	completeFlag(command, "namespace", a.completeNamespace)
	choiceVar(command, &o.deploy.Tool, "tool", "", "`tool` that deploys", tool.Choices()...)
	flags.StringVar(&o.deploy.Release, "release", "", "`name` of the Helm release")
	flags.BoolVar(&serverSide, "server-side", false, "apply server-side")
	flags.StringVar(&o.deploy.Manager, "field-manager", "", "`name` of the field manager")
	flags.BoolVar(&force, "force-conflicts", false, "take the fields that a server-side apply conflicts on")
	flags.BoolVar(&o.prune, "prune", false, "list what is deleted, taking the manifests for the whole deploy (default with --release)")
	liveFlag(command, &o.liveChoice)
	a.failOnFlag(command)
	a.rulesFlag(command, &o.rulesFile)
	showValuesFlag(command, &o.showValues)
	choiceVar(command, &o.format, "output", "o", "output `format`", outputTable, outputWide, outputJSON, checkMarkdown)
	return command
}

// checkDeployFlags refuses what the tool itself would.
func checkDeployFlags(flags model.DeployFlags) error {
	chosen := tool.OfFlags(flags)
	// Where a tool has two ways, what it takes by default depends on the object.
	clientSideByDefault := chosen.Deploys.ServerSide == nil && !chosen.Deploys.OnlyServerSide
	clientSide := flags.ServerSide != nil && !*flags.ServerSide || flags.ServerSide == nil && clientSideByDefault
	switch {
	case flags.Release != "" && !chosen.Releases():
		return errors.New("--release names a Helm release; leave it out, or give --tool helm")
	case clientSide && chosen.Deploys.OnlyServerSide:
		return fmt.Errorf("--tool %s always applies server-side", chosen.Name)
	case clientSide && flags.Force != nil && *flags.Force:
		return errors.New("--force-conflicts needs --server-side")
	}
	return nil
}

func (a *app) check(ctx context.Context, o checkOptions) error {
	if len(o.files) == 0 {
		return usagef("name the manifests with -f, such as -f deploy.yaml; -f - reads stdin")
	}
	var err error
	if o.rules, err = a.loadRules(o.rulesFile); err != nil {
		return err
	}
	manifests, err := manifest.Read(o.files, a.stdin, a.warn)
	if err != nil {
		return err
	}
	if len(manifests) == 0 {
		return fmt.Errorf("there is no manifest in %s; if a command renders them, see whether it failed", strings.Join(o.files, ", "))
	}
	wanted := make([]cluster.Wanted, len(manifests))
	for i, m := range manifests {
		wanted[i] = cluster.Wanted{Kind: m.GroupVersionKind, Object: model.Object{Namespace: cmp.Or(m.Namespace, o.Namespace), Name: m.Name}}
	}
	answer := func() error {
		return a.ask(ctx, func(source query.Source) error {
			report, err := a.checkAgainst(ctx, source, o, manifests, wanted)
			if err != nil {
				return err
			}
			report.Objects = query.Hide(o.veil(), report.Objects)
			return errors.Join(a.printCheck(o.format, report), a.gate(report.Worst(), report.BlindSpots))
		})
	}
	if !o.chosen {
		return answer()
	}
	client, err := cluster.Connect(ctx, o.kubeconfig, a.warn)
	if err != nil {
		return err
	}
	deploy := cluster.Deploy{Wanted: wanted, Release: o.release(), Whole: o.prune}
	return a.fromCluster(ctx, client, func(emit cluster.Emit) error { return client.ReadDeploy(ctx, deploy, emit) }, answer)
}

func (a *app) checkAgainst(
	ctx context.Context, source query.Source, o checkOptions, manifests []manifest.Manifest, wanted []cluster.Wanted,
) (report reports.Check, err error) {
	report = reports.Check{Live: o.chosen, Assumed: o.deploy == model.DeployFlags{}, Now: a.now().UTC()}
	scope := query.CheckScope{Cluster: a.cluster, Live: o.chosen, Now: report.Now, FailOn: a.failOn}
	if !o.chosen {
		if scope.Cluster, report.LogEnd, err = a.placeInEvidence(ctx, source, wanted); err != nil {
			return report, err
		}
	}
	key, trials := store.KeyOf(a.db), make([]model.Trial, len(manifests))
	for i, m := range manifests {
		wanted[i].Object.Cluster = scope.Cluster
		if trials[i], err = a.trialOf(m, wanted[i], o.deploy, key); err != nil {
			return report, err
		}
		trials[i].ReleaseNamespace, trials[i].Webhooks = o.release().Namespace, wanted[i].Webhooks
		if m.Namespace != "" && m.Namespace != o.Namespace {
			trials[i].OtherNamespace = o.Namespace
		}
		if m.Namespace == "" && o.Namespace == "" {
			scope.Unplaced = append(scope.Unplaced, wanted[i].Object)
		}
	}
	proposal := query.Proposal{Cluster: scope.Cluster, Trials: trials, Whole: o.prune, Live: o.chosen}
	if o.deploy.Release != "" {
		proposal.Named = tool.ReleaseNamed(o.release())
	}
	deploy, err := query.CheckDeploy(ctx, source, proposal)
	if err != nil {
		return report, err
	}
	report.Objects, report.Partial = deploy.Objects, deploy.Partial
	for i, m := range manifests {
		row := &report.Objects[i]
		row.Source = m.Source.File + ":" + strconv.FormatInt(m.Source.Line, 10)
		if failure := wanted[i].Failure; failure != nil {
			row.Result, row.Reason, row.AsOf = model.VerdictUnknown, query.Text("it could not be read: "+failure.Error()), &report.Now
		}
	}
	if report.Quieted, err = query.ApplyRules(ctx, source, report.Objects, o.rules); err != nil {
		return report, err
	}
	spots, err := scope.BlindSpots(ctx, source, report.Objects)
	report.BlindSpots = slices.Concat(deploy.BlindSpots, spots)
	return report, err
}

// trialOf hashes a Secret's values, so that no server sees them, or can be used to guess them without the key.
func (a *app) trialOf(m manifest.Manifest, wanted cluster.Wanted, flags model.DeployFlags, key []byte) (model.Trial, error) {
	redacted, err := ingest.Observe(wanted.Object, []byte(m.Body), a.now(), m.Source, key)
	if err != nil {
		return model.Trial{}, fmt.Errorf("%s:%d: %w", m.Source.File, m.Source.Line, err)
	}
	trial := model.Trial{Object: wanted.Object, Manifest: redacted.Response, Key: model.KeyFingerprint(key), Flags: flags}
	trial.Unreadable, trial.Generated, trial.OnlyInstalled = m.UnreadableSecret(), m.Generated, m.BesideTemplates
	if wanted.Missing || m.Generated {
		trial.Missing = model.Observed
	}
	return trial, nil
}

// placeInEvidence finds the manifests' cluster and resources in the database, and the end of that cluster's log.
func (a *app) placeInEvidence(
	ctx context.Context, source query.Source, wanted []cluster.Wanted,
) (name string, logEnd time.Time, err error) {
	clusters, err := query.Clusters(ctx, source)
	if err != nil {
		return "", logEnd, err
	}
	switch name = a.cluster; {
	case name == "" && len(clusters) == 1:
		name = clusters[0]
	case len(clusters) > 0 && !slices.Contains(clusters, name):
		return "", logEnd, usagef("say which cluster the manifests are for with --cluster; the database has %q", clusters)
	}
	resources, err := query.ResourcesOf(ctx, source, name)
	if err != nil {
		return "", logEnd, err
	}
	for i, w := range wanted {
		w.Object.Namespace = cmp.Or(w.Object.Namespace, "default")
		wanted[i].Object = resources.Place(w.Kind, w.Object)
	}
	logs, err := query.LogPeriods(ctx, source, query.Filter{Cluster: name})
	for _, log := range logs {
		if log.Cluster == name {
			logEnd = log.LastEvent
		}
	}
	return name, logEnd, err
}

func (a *app) printCheck(format outputFormat, report reports.Check) error {
	switch format {
	case outputJSON:
		a.sayf("%s", report.Basis())
		return reports.WriteJSON(a.stdout, report.Objects)
	case checkMarkdown:
		_, err := fmt.Fprint(a.stdout, report.Markdown())
		return err
	case outputTable, outputWide, outputCSV:
		a.outFor(format).Check(report)
	}
	return nil
}
