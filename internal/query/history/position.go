package history

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/window"
)

// Position is a place in a journal: a sequence or a time. The zero Position is its start.
type Position struct {
	Sequence uint64
	Time     time.Time
}

// ParsePosition reads a sequence number, a duration before now, or a time,
// which is in UTC unless it names an offset or a zone.
func ParsePosition(text string, now time.Time) (Position, error) {
	if text == "" {
		return Position{}, nil
	}
	words := strings.Join(strings.Fields(printable.Excerpt(text)), " ")
	if sequence, err := strconv.ParseUint(words, 10, 64); err == nil {
		return Position{Sequence: sequence}, nil
	}
	if ago, ok := parseAgo(strings.ToLower(words)); ok {
		return Position{Time: now.Add(-ago)}, nil
	}
	if t, ok := parseTime(words, now); ok && t.Year() > 1 && t.UTC().Year() <= 9999 {
		return Position{Time: t}, nil
	}
	return Position{}, query.Problem(http.StatusBadRequest, fmt.Sprintf(
		"%q is not a sequence number, a duration such as 90m or 2d, or a time such as 2026-01-31T22:00:00Z or \"2026-01-31 23:00 Europe/Berlin\"", printable.Excerpt(text)))
}

var (
	agoTerm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]+) ?`)
	units   = map[time.Duration]string{
		time.Millisecond: " ms ", time.Second: " s sec secs second seconds ", time.Minute: " m min mins minute minutes ",
		time.Hour: " h hr hrs hour hours ", 24 * time.Hour: " d day days ", 7 * 24 * time.Hour: " w week weeks ",
	}
)

func parseAgo(text string) (time.Duration, bool) {
	if text == "now" {
		return 0, true
	}
	rest := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(text, "now"), "-"), " ago")
	var total float64
	for {
		term := agoTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, false
		}
		var unit time.Duration
		for length, names := range units {
			if strings.Contains(names, " "+term[2]+" ") {
				unit = length
			}
		}
		number, err := strconv.ParseFloat(term[1], 64)
		if total += number * float64(unit); err != nil || unit == 0 || total >= math.MaxInt64 {
			return 0, false
		}
		if rest = rest[len(term[0]):]; rest == "" {
			return time.Duration(total), true
		}
	}
}

var (
	// The plus of an offset becomes a space in a URL that was not escaped. A zone
	// name after the offset, as Go prints it, is ignored.
	offsetSuffix = regexp.MustCompile(`^(.*\d:\d\d(?:[.,]\d+)?)( ?[+-]| )(\d\d)(?::?(\d\d))?(?: [A-Z]{3,5})?$`)
	// nameSuffix leaves out abbreviations such as CST and IST, each of which stands for several zones.
	nameSuffix = regexp.MustCompile(`(?i)^(.*?) ?(z|utc|gmt|\b[a-z]+/[a-z0-9_/+-]+)$`)

	dateLayouts = [...]string{
		"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly,
		"2006/01/02 15:04:05", "2006/01/02 15:04", "2006/01/02", "20060102T150405",
		"Mon, 2 Jan 2006 15:04:05", "Mon 2006-01-02 15:04:05", "Mon 2006-01-02 15:04", "Mon Jan 2 15:04:05 UTC 2006",
	}
)

func parseTime(text string, now time.Time) (time.Time, bool) {
	if digits, ok := strings.CutPrefix(text, "@"); ok {
		seconds, err := strconv.ParseUint(digits, 10, 37)
		return time.Unix(int64(seconds), 0), err == nil
	}
	text, zone, ok := cutZone(text)
	if !ok {
		return time.Time{}, false
	}
	text = strings.ToUpper(text)
	today := now.In(zone)
	text = strings.NewReplacer("TODAY", today.Format(time.DateOnly), "YESTERDAY", today.AddDate(0, 0, -1).Format(time.DateOnly)).Replace(text)
	for _, layout := range dateLayouts {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, true
		}
	}
	// A time of day without a date means the most recent one.
	for _, layout := range [...]string{time.DateTime, "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, today.Format(time.DateOnly+" ")+text, zone); err == nil {
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, true
		}
	}
	return time.Time{}, false
}

func cutZone(text string) (rest string, zone *time.Location, ok bool) {
	if m := offsetSuffix.FindStringSubmatch(text); m != nil {
		hours, _ := strconv.Atoi(m[3])
		minutes, _ := strconv.Atoi(cmp.Or(m[4], "0"))
		offset := hours*3600 + minutes*60
		if strings.HasSuffix(m[2], "-") {
			offset = -offset
		}
		return m[1], time.FixedZone("", offset), hours <= 14 && minutes < 60
	}
	m := nameSuffix.FindStringSubmatch(text)
	switch {
	case m == nil:
		return text, time.UTC, true
	case !strings.Contains(m[2], "/"):
		return m[1], time.UTC, true
	}
	zone, err := window.Zone(m[2])
	return m[1], zone, err == nil
}

// String formats p so that ParsePosition reads it as the same position at any later time.
func (p Position) String() string {
	switch {
	case p.Sequence != 0:
		return strconv.FormatUint(p.Sequence, 10)
	case !p.Time.IsZero():
		return p.Time.UTC().Format(time.RFC3339Nano)
	}
	return ""
}
