package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container image may have no zones
)

// Moment is a time as a user wrote it, in a flag or in a page's address. It is zero until it is set.
type Moment struct {
	// Time is its first instant.
	time.Time
	Text string
	Now  func() time.Time
	// Zone is that of a time which names none; nil is UTC.
	Zone        *time.Location
	ZoneAssumed bool
	// IsClock is set for a time of day without a date.
	IsClock bool

	// unit is how long the moment lasts as it was written: a day for a date, a second for 14:30:05.
	unit time.Duration
}

// End is the last instant of the moment. Output rounds times down, so a time
// pasted from it must take in the write that it was printed for.
func (m *Moment) End() time.Time {
	if m.unit <= time.Microsecond {
		return m.Time
	}
	return m.Add(m.unit - time.Microsecond)
}

// IsAge reports whether it was written as a span before now, such as 7d.
func (m *Moment) IsAge() bool { return agePattern.MatchString(m.Text) }

var (
	agePattern    = regexp.MustCompile(`^-?(?:(\d{1,4})w)?(?:(\d{1,5})d)?((?:[\d.]+(?:h|m|s|ms))*)(?: AGO| ago)?$`)
	momentPattern = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[T ](\d\d?:\d\d)(:\d\d)?([.,]\d{1,9})?)?` +
		` ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?(?: UTC)?$`)

	clockPattern = regexp.MustCompile(`^\d\d?:\d\d`)

	errTimeFormat = errors.New(`want a time such as 15:47, "2026-03-04 14:30", 2026-03-04T14:30:00Z or 2026-03-04, ` +
		`or an age such as 2h or 7d`)
)

// Set reads a time of day, a date, both, or an age.
func (m *Moment) Set(text string) error {
	*m = Moment{Text: text, Now: m.Now, Zone: m.Zone}
	text = strings.TrimSpace(text)
	if text == "now" {
		m.Time = m.Now().UTC()
		return nil
	}
	if clockPattern.MatchString(text) {
		m.IsClock = true
		return m.setLatest(m.Now())
	}
	if parts := momentPattern.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		return m.setMoment(parts[1], parts[2], parts[3], parts[4], parts[5])
	}
	if parts := agePattern.FindStringSubmatch(text); parts != nil {
		return m.setAge(parts[1], parts[2], parts[3])
	}
	return errTimeFormat
}

// setLatest puts a time of day on the last day on which it is not after limit.
func (m *Moment) setLatest(limit time.Time) error {
	for day := limit.UTC().AddDate(0, 0, 1); ; day = day.AddDate(0, 0, -1) {
		parts := momentPattern.FindStringSubmatch(day.Format(time.DateOnly+" ") + strings.ToUpper(strings.TrimSpace(m.Text)))
		if parts == nil {
			return errTimeFormat
		}
		if err := m.setMoment(parts[1], parts[2], parts[3], parts[4], parts[5]); err != nil || !m.After(limit) {
			return err
		}
	}
}

func (m *Moment) setMoment(date, minute, second, fraction, zone string) error {
	switch {
	case minute == "":
		m.unit, minute, second = 24*time.Hour, "00:00", ":00"
	case second == "" && fraction == "":
		second = ":00"
	default:
		m.unit = time.Second
		for range len(fraction) - 1 {
			m.unit /= 10
		}
	}
	m.ZoneAssumed = zone == ""
	location, err := cmp.Or(m.Zone, time.UTC), error(nil)
	if zone != "" {
		location, err = ParseZone(zone)
	}
	if err != nil {
		return err
	}
	moment, err := time.ParseInLocation(time.DateTime, date+" "+minute+second+fraction, location)
	if err != nil {
		return errors.New("there is no such date or time of day")
	}
	if m.unit == 24*time.Hour {
		m.unit = moment.AddDate(0, 0, 1).Sub(moment) // a day on which the clocks change is longer or shorter
	}
	m.Time = moment.UTC()
	return nil
}

func (m *Moment) setAge(weeks, days, rest string) error {
	if weeks+days+rest == "" {
		return errTimeFormat
	}
	age, err := time.ParseDuration("0s" + rest)
	if err != nil {
		return errTimeFormat
	}
	w, _ := strconv.Atoi("0" + weeks) // the pattern admits only a few digits
	d, _ := strconv.Atoi("0" + days)
	m.Time = m.Now().UTC().AddDate(0, 0, -7*w-d).Add(-age)
	return nil
}

var offsetPattern = regexp.MustCompile(`^(?:UTC)?([+-]\d\d)(?::?(\d\d))?$`)

// ParseZone reads a zone's name, an offset, or "local".
func ParseZone(text string) (*time.Location, error) {
	switch upper := strings.ToUpper(text); {
	case upper == "Z" || upper == "UTC":
		return time.UTC, nil
	case upper == "LOCAL":
		return time.Local, nil
	case offsetPattern.MatchString(upper):
		parts := offsetPattern.FindStringSubmatch(upper)
		if at, err := time.Parse("-0700", parts[1]+cmp.Or(parts[2], "00")); err == nil {
			_, offset := at.Zone()
			return time.FixedZone(text, offset), nil
		}
	case strings.Contains(text, "/"): // EST is a zone too, but one without the summer time that people mean by it
		if location, err := time.LoadLocation(text); err == nil {
			return location, nil
		}
	}
	return nil, fmt.Errorf("%q is no time zone; want a name such as Europe/Paris, an offset such as +02:00, or local", text)
}
