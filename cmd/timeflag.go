package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query/lookup"
)

// timeFlag is a moment given on the command line. It is zero if the flag is not given.
type timeFlag struct {
	lookup.Moment
	// ofLog is set if the evidence is to settle the day of a time of day.
	ofLog bool
}

func (f *timeFlag) Type() string   { return "time" }
func (f *timeFlag) String() string { return f.Text }

// timeVar adds a flag that takes every form of time.
func (a *app) timeVar(command *cobra.Command, value *timeFlag, name, usage string) {
	value.Now = a.now
	command.Flags().Var(value, name, usage)
}

// settleZone reads the time flags again in the zone of --tz, which may have followed them, and says what it had to assume.
func (a *app) settleZone(command *cobra.Command) error {
	zone, err := lookup.ParseZone(cmp.Or(a.zone, "UTC"))
	if err != nil {
		return fmt.Errorf("--tz: %w", err)
	}
	spell.SetZone(zone)
	var assumed []string
	command.Flags().Visit(func(flag *pflag.Flag) {
		value, ok := flag.Value.(*timeFlag)
		if !ok {
			return
		}
		value.Zone = zone
		err = errors.Join(err, value.Set(value.Text))
		switch {
		case value.IsClock && !value.ofLog:
			a.sayClock(value)
		case value.ZoneAssumed && !value.IsClock && a.zone == "":
			assumed = append(assumed, "--"+flag.Name)
		}
	})
	if len(assumed) > 0 {
		a.notef("Reading %s as UTC; add an offset such as +02:00, or --tz, for another zone.", strings.Join(assumed, " and "))
	}
	return err
}

// sayClock says which day and zone a time of day was given.
func (a *app) sayClock(f *timeFlag) {
	if !f.IsClock {
		return
	}
	hint := ""
	if f.ZoneAssumed && a.zone == "" {
		hint = "; --tz names another zone"
	}
	a.sayf("Reading %s as %s%s.", f.Text, spell.Moment(f.Time), hint)
}
