package explorer

import (
	"bytes"
	"context"

	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/postmortem"
)

// postmortem sends the postmortem of the view as a file.
func (v *visit) postmortem(ctx context.Context) error {
	v.filter.Actor = "" // a postmortem has every side
	if err := v.narrow(ctx); err != nil {
		return err
	}
	report, err := postmortem.Build(ctx, v.Source, v.asked())
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := report.Write(reports.Terminal{Writer: &html}, reports.FormatHTML); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="postmortem.html"`)
	_, _ = html.WriteTo(v.w) // the browser has left
	return nil
}
