package window

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

func parsed(t *testing.T, typed ...v1alpha1.Window) (windows []event.Window) {
	t.Helper()
	for _, one := range typed {
		w, _, err := Parse(one)
		require.NoError(t, err)
		windows = append(windows, w)
	}
	return windows
}

func TestAWindowOpensAndClosesByTheLocalClock(t *testing.T) {
	weekend := v1alpha1.Window{Days: []string{"Sat", "Sun"}, Start: "22:00", End: "04:00", TimeZone: "Europe/Berlin"}
	skipped := v1alpha1.Window{Days: []string{"Sun"}, Start: "2:10", End: "2:40", TimeZone: "Europe/Berlin"}
	// In Berlin the clocks go forward on 28 March 2027, and back on 31 October, each at 01:00 UTC.
	for name, c := range map[string]struct {
		windows   []v1alpha1.Window
		at, until string
		open      bool
	}{
		"before it opens":                   {[]v1alpha1.Window{weekend}, "2027-01-08 12:00", "2027-01-09 21:00", false},
		"as it opens":                       {[]v1alpha1.Window{weekend}, "2027-01-09 21:00", "2027-01-10 03:00", true},
		"as it closes":                      {[]v1alpha1.Window{weekend}, "2027-01-10 03:00", "2027-01-10 21:00", false},
		"past midnight, on an unlisted day": {[]v1alpha1.Window{weekend}, "2027-01-11 01:00", "2027-01-11 03:00", true},
		"early on its first day":            {[]v1alpha1.Window{weekend}, "2027-01-09 01:00", "2027-01-09 21:00", false},
		"an hour shorter in spring":         {[]v1alpha1.Window{weekend}, "2027-03-27 21:00", "2027-03-28 02:00", true},
		"an hour longer in autumn":          {[]v1alpha1.Window{weekend}, "2027-10-30 20:00", "2027-10-31 03:00", true},
		"within the hour that is skipped":   {[]v1alpha1.Window{skipped}, "2027-03-22 00:00", "2027-04-04 00:10", false},
		"within the hour that is repeated":  {[]v1alpha1.Window{skipped}, "2027-10-31 00:45", "2027-10-31 01:10", false},
		"opening in the skipped hour":       {[]v1alpha1.Window{{Start: "2:30", End: "5:00", TimeZone: "Europe/Berlin"}}, "2027-03-28 00:00", "2027-03-28 01:00", false},
		"two that touch":                    {[]v1alpha1.Window{{Start: "1:00", End: "2:00"}, {Start: "2:00", End: "3:00"}}, "2027-01-01 01:30", "2027-01-01 03:00", true},
		"whole days":                        {[]v1alpha1.Window{{Days: []string{"Fri-Sun"}}}, "2027-01-08 05:00", "2027-01-11 00:00", true},
		"always":                            {[]v1alpha1.Window{{}}, "2027-01-08 05:00", "0001-01-01 00:00", true},
	} {
		at, err := time.Parse("2006-01-02 15:04", c.at)
		require.NoError(t, err)
		open, until := At(parsed(t, c.windows...), at)
		assert.Equal(t, c.open, open, name)
		assert.Equal(t, c.until, until.Format("2006-01-02 15:04"), name)
	}
}

func TestUntilIsTheFirstChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zones := []string{"Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"}
	changes := []time.Time{time.Date(2027, 3, 26, 0, 0, 0, 0, time.UTC), time.Date(2027, 4, 2, 0, 0, 0, 0, time.UTC), time.Date(2027, 10, 29, 0, 0, 0, 0, time.UTC)}
	for range 200 {
		start := random.IntN(minutesPerDay)
		windows := []event.Window{{Days: 1 + random.IntN(everyDay), Start: start, End: start + 1 + random.IntN(minutesPerDay-1), TimeZone: zones[random.IntN(len(zones))]}}
		now := changes[random.IntN(len(changes))].Add(time.Duration(random.Int64N(int64(72 * time.Hour))))
		open, until := At(windows, now)
		first := now.Truncate(time.Minute)
		for same := true; same; {
			first = first.Add(time.Minute)
			then, _ := stateAt(windows, first)
			same = then == open
		}
		require.Equal(t, first, until, "%+v from %s", windows[0], now)
	}
}

func TestParseAcceptsCommonSpellings(t *testing.T) {
	want := parsed(t, v1alpha1.Window{Days: []string{"Sat", "Sun", "Mon"}, Start: "22:00", End: "04:00", TimeZone: "America/New_York"})
	assert.Equal(t, []event.Window{{Days: 0b1000011, Start: 22 * 60, End: 28 * 60, TimeZone: "America/New_York"}}, want)
	for _, typed := range []v1alpha1.Window{
		{Days: []string{"sat", "SUNDAY", " Mondays"}, Start: "10pm", End: "4:00", TimeZone: "america/new_york"},
		{Days: []string{"Saturday - mon."}, Start: "10:00 PM", End: "4", TimeZone: "America/New York"},
		{Days: []string{"sa", "su", "mo"}, Start: "22:00:00", End: "4.00am", TimeZone: "AMERICA/NEW_YORK"},
	} {
		assert.Equal(t, want, parsed(t, typed), "%+v", typed)
	}
	assert.Equal(t, []event.Window{{Days: everyDay, End: 12 * 60, TimeZone: "UTC"}}, parsed(t, v1alpha1.Window{Start: "12am", End: "12pm", TimeZone: "utc"}))
	assert.Equal(t, 30, parsed(t, v1alpha1.Window{Start: "0:30am"})[0].Start)
}

func TestInvalidWindowNamesItsField(t *testing.T) {
	for want, all := range map[string][]v1alpha1.Window{
		"days[1]":  {{Days: []string{"Sat", "Caturday"}}, {Days: []string{"Sat", "s"}}, {Days: []string{"Sat", "Mon-"}}, {Days: []string{"Sat", ""}}},
		"start":    {{Start: "25:00"}, {Start: "24:00"}, {Start: "13pm"}, {Start: "4:60"}},
		"end":      {{End: "24:01"}, {End: "soon"}, {End: "4:00:30"}},
		"timeZone": {{TimeZone: "Mars/Olympus"}, {TimeZone: "Local"}, {TimeZone: "localtime"}, {TimeZone: "../../etc/passwd"}},
	} {
		for _, typed := range all {
			_, field, err := Parse(typed)
			assert.Error(t, err, "%+v", typed)
			assert.Equal(t, want, field, "%+v", typed)
		}
	}
}
