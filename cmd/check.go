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
	"github.com/fieldtrail/fieldtrail/internal/manifest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
)

type checkOptions struct {
	liveChoice
	files     []string
	deploy    model.DeployFlags
	failOn    model.Severity
	format    outputFormat
	rulesFile string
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
	choiceVar(command, &o.deploy.Tool, "tool", "", "`tool` that deploys", model.ToolKubectl, model.ToolHelm, model.ToolArgoCD, model.ToolFlux)
	flags.StringVar(&o.deploy.Release, "release", "", "`name` of the Helm release")
	flags.BoolVar(&serverSide, "server-side", false, "apply server-side")
	flags.StringVar(&o.deploy.Manager, "field-manager", "", "`name` of the field manager")
	flags.BoolVar(&force, "force-conflicts", false, "take the fields that a server-side apply conflicts on")
	liveFlag(command, &o.liveChoice)
	failOnFlag(command, &o.failOn)
	a.rulesFlag(command, &o.rulesFile)
	choiceVar(command, &o.format, "output", "o", "output `format`", outputTable, outputWide, outputJSON, checkMarkdown)
	return command
}

// checkDeployFlags refuses what the tool itself would.
func checkDeployFlags(flags model.DeployFlags) error {
	kubectl := flags.Tool == model.ToolKubectl || flags.Tool == "" && flags.Release == ""
	clientSide := flags.ServerSide != nil && !*flags.ServerSide || flags.ServerSide == nil && kubectl
	switch {
	case flags.Release != "" && flags.Tool != "" && flags.Tool != model.ToolHelm:
		return errors.New("--release names a Helm release; leave it out, or give --tool helm")
	case clientSide && flags.Tool == model.ToolFlux:
		return errors.New("--tool flux always applies server-side")
	case clientSide && flags.Force != nil && *flags.Force:
		return errors.New("--force-conflicts needs --server-side")
	}
	return nil
}

func (a *app) check(ctx context.Context, o checkOptions) error {
	if len(o.files) == 0 {
		return usagef("name the manifests with -f, such as -f deploy.yaml; -f - reads stdin")
	}
	rules, err := a.loadRules(o.rulesFile)
	if err != nil {
		return err
	}
	manifests, err := manifest.Read(o.files, a.stdin)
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
			if report.Quieted, err = query.ApplyRules(ctx, source, report.Objects, rules); err != nil {
				return err
			}
			return errors.Join(a.printCheck(o.format, report), gateCheck(report, o.failOn))
		})
	}
	if !o.chosen {
		return answer()
	}
	client, err := cluster.Connect(ctx, o.kubeconfig, a.warn)
	if err != nil {
		return err
	}
	return a.fromCluster(ctx, client, func(emit cluster.Emit) error { return client.Find(ctx, wanted, emit) }, answer)
}

func (a *app) checkAgainst(ctx context.Context, source query.Source, o checkOptions, manifests []manifest.Manifest, wanted []cluster.Wanted) (report reports.Check, err error) {
	report = reports.Check{Live: o.chosen, Assumed: o.deploy == model.DeployFlags{}, Now: a.now()}
	name := a.cluster
	if !o.chosen {
		if name, report.LogEnd, err = a.placeInEvidence(ctx, source, wanted); err != nil {
			return report, err
		}
	}
	if report.Shortfalls, err = query.Shortfalls(ctx, source, query.Filter{Cluster: name}); err != nil {
		return report, err
	}
	// A trial folds the evidence itself, whether or not that has been analyzed.
	report.Shortfalls = slices.DeleteFunc(report.Shortfalls, func(s model.Shortfall) bool {
		return s.Kind == model.ShortfallUnanalyzed || s.Kind == model.ShortfallOutdated
	})
	// Secrets are hashed here, so that no server sees their values, or can be used to guess them without the key.
	key, trials := store.KeyOf(a.db), make([]model.Trial, len(manifests))
	for i, m := range manifests {
		wanted[i].Object.Cluster = name
		redacted, err := ingest.Observe(wanted[i].Object, []byte(m.Body), a.now(), m.Source, key)
		if err != nil {
			return report, fmt.Errorf("%s:%d: %w", m.Source.File, m.Source.Line, err)
		}
		trials[i] = model.Trial{Object: wanted[i].Object, Manifest: redacted.Response, Key: model.KeyFingerprint(key), Flags: o.deploy}
		if wanted[i].Missing {
			trials[i].Missing = model.Observed
		}
	}
	if report.Objects, err = query.Check(ctx, source, trials); err != nil {
		return report, err
	}
	for i, m := range manifests {
		row := &report.Objects[i]
		if row.Source = m.Source.File + ":" + strconv.FormatInt(m.Source.Line, 10); wanted[i].Failure != nil {
			row.Reason, row.AsOf = query.Text("it could not be read: "+wanted[i].Failure.Error()), new(a.now().UTC())
		}
	}
	return report, nil
}

// placeInEvidence finds the manifests' cluster and resources in the database, and the end of that cluster's log.
func (a *app) placeInEvidence(ctx context.Context, source query.Source, wanted []cluster.Wanted) (name string, logEnd time.Time, err error) {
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

// gateCheck is the error that --fail-on asks for. An object that the evidence has never
// heard of is likely to be new, and passes unless all are such.
func gateCheck(report reports.Check, threshold model.Severity) error {
	var failing, unknown, unheard int
	for _, object := range report.Objects {
		switch {
		case object.Severity().Rank() >= threshold.Rank():
			failing++
		case object.Result == model.VerdictUnknown && object.AsOf == nil:
			unheard++
		case object.Result == model.VerdictUnknown:
			unknown++
		}
	}
	switch {
	case threshold == "":
	case failing > 0:
		return exitError{exitFindings, fmt.Errorf("there are findings of severity %s or above on %s (--fail-on %[1]s)", threshold, spell.Count(failing, "object"))}
	case unheard == len(report.Objects):
		return exitError{exitNoData, errors.New("the evidence has none of these objects, so --fail-on can rule nothing out; check -n, or use --live")}
	case len(report.Shortfalls) > 0:
		return exitError{exitNoData, errors.New("the evidence is incomplete, so --fail-on can rule nothing out")}
	case unknown > 0:
		return exitError{exitNoData, fmt.Errorf("nothing can be told of %s, so --fail-on can rule nothing out", spell.Count(unknown, "object"))}
	}
	return nil
}
