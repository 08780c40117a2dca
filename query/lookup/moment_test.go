package lookup

import (
	"testing"
	"time"
)

func TestMomentTakesEveryFormOfTime(t *testing.T) {
	now := func() time.Time { return time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC) }
	for _, c := range []struct {
		text, start, end string
		zoneAssumed      bool
	}{
		{"2026-03-04T14:30:05Z", "03-04 14:30:05", "03-04 14:30:05.999999", false},
		{"2026-03-04t14:30:05z", "03-04 14:30:05", "03-04 14:30:05.999999", false},
		{"2026-03-04T14:30:05.123Z", "03-04 14:30:05.123", "03-04 14:30:05.123999", false},
		{"2026-03-04T14:30:05.123456Z", "03-04 14:30:05.123456", "03-04 14:30:05.123456", false},
		{"2026-03-04T14:30:05+02:00", "03-04 12:30:05", "03-04 12:30:05.999999", false},
		{"2026-03-04 14:30 -0530", "03-04 20:00:00", "03-04 20:00:00", false},
		{"2026-03-04 14:30+01", "03-04 13:30:00", "03-04 13:30:00", false},
		{"2026-03-04 14:30:05 UTC", "03-04 14:30:05", "03-04 14:30:05.999999", false},
		{"2026-03-04 14:30:05 +0000 UTC", "03-04 14:30:05", "03-04 14:30:05.999999", false},
		{"2026-03-04 14:30", "03-04 14:30:00", "03-04 14:30:00", true},
		{"2026-03-04 9:30", "03-04 09:30:00", "03-04 09:30:00", true},
		{"2026-03-04", "03-04 00:00:00", "03-04 23:59:59.999999", true},
		{"11:47", "03-10 11:47:00", "03-10 11:47:00", true},
		{"15:47", "03-09 15:47:00", "03-09 15:47:00", true},
		{"13:00:05+02:00", "03-10 11:00:05", "03-10 11:00:05.999999", false},
		{"now", "03-10 12:00:00", "03-10 12:00:00", false},
		{"2h", "03-10 10:00:00", "03-10 10:00:00", false},
		{"90m ago", "03-10 10:30:00", "03-10 10:30:00", false},
		{"7d", "03-03 12:00:00", "03-03 12:00:00", false},
		{"1w1d12h", "03-02 00:00:00", "03-02 00:00:00", false},
	} {
		flag := Moment{Now: now}
		if err := flag.Set(c.text); err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		const layout = "01-02 15:04:05.999999"
		if start, end := flag.Format(layout), flag.End().Format(layout); start != c.start || end != c.end || flag.ZoneAssumed != c.zoneAssumed {
			t.Errorf("%s is %s to %s, zone assumed %t; want %+v", c.text, start, end, flag.ZoneAssumed, c)
		}
	}
	for _, text := range []string{"", "-", "yesterday", "7", "2026-02-30", "2026-03-04 25:00", "03/04/2026", "1.2.3h", "25:00", "15:47 CET", "2026-03-04 14:30 CET"} {
		if flag := (Moment{Now: now}); flag.Set(text) == nil {
			t.Errorf("%q was read as %s", text, flag.Time)
		}
	}
}

func TestADateLastsAsLongAsItsDayInTheZone(t *testing.T) {
	paris, err := ParseZone("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	flag := Moment{Zone: paris}
	if err := flag.Set("2026-03-29"); err != nil || flag.Format(time.DateTime) != "2026-03-28 23:00:00" || flag.End().Format(time.DateTime) != "2026-03-29 21:59:59" {
		t.Errorf("the day on which the clocks go forward runs from %s to %s, %v", flag.Time, flag.End(), err)
	}
}
