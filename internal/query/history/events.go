package history

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/journal"
)

// maxExamined limits how many events are read for one page, so that a filter
// that matches few of them still gets a quick answer.
const maxExamined = 500_000

// maxPageData ends a page once its events' data has this many bytes, because a single event can have
// megabytes. A full page of ordinary events has less.
const maxPageData = 8 << 20

// Events returns a page of the journal. A duration in q.Since counts back from now.
func Events(ctx context.Context, j *journal.Journal, q client.EventQuery, now time.Time) (*client.EventPage, error) {
	since, err := ParsePosition(q.Since, now)
	if err != nil {
		return nil, err
	}
	picked, err := filterOf(q)
	if err != nil {
		return nil, err
	}
	info := j.Info()
	next, err := firstToRead(j, info, q.Continue, since)
	if err != nil {
		return nil, err
	}
	page := &client.EventPage{Items: []cloudevent.Event{}}
	limit, stop, data := cmp.Or(q.Limit, query.MaxLimit), next+maxExamined, 0
	err = j.Scan(next, func(r journal.Record) error {
		if r.Sequence < stop && picked.skips(r.Data) {
			next = r.Sequence + 1
			return ctx.Err()
		}
		e, err := event.Decode(r.Sequence, r.Data)
		if err != nil {
			return err
		}
		wanted := e.Sequence >= since.Sequence && !e.Time.UTC().Before(since.Time) && picked.matches(e.Body)
		if page.More = r.Sequence >= stop || wanted && (len(page.Items) == limit || data >= maxPageData); page.More {
			return errStopScan
		}
		if wanted {
			exported, err := CloudEvent(info.ID, e)
			if err != nil {
				return err
			}
			page.Items, data = append(page.Items, exported), data+len(exported.Data())
		}
		next = r.Sequence + 1
		return ctx.Err()
	})
	if ignoreStop(err) != nil {
		return nil, err
	}
	page.Continue = Token(info.ID, next)
	return page, nil
}

func firstToRead(j *journal.Journal, info journal.Info, token string, since Position) (uint64, error) {
	if token == "" {
		if !since.Time.IsZero() {
			return firstAt(j, info, since.Time)
		}
		return min(max(since.Sequence, info.First), info.Last+1), nil
	}
	id, number, _ := strings.Cut(token, ".")
	next, err := strconv.ParseUint(number, 10, 64)
	switch {
	case err != nil || next == 0:
		return 0, query.ErrBadToken
	case id != info.ID || next > info.Last+1:
		return 0, query.Problem(http.StatusGone, "the journal was replaced, or restored from a backup, since the last read; start again")
	case next < info.First:
		return 0, query.Problem(http.StatusGone, fmt.Sprintf("retention has dropped events %d to %d since the last read; start again", next, info.First-1))
	}
	return next, nil
}

// Token returns the continue token that reads a journal from a sequence on.
func Token(journalID string, next uint64) string {
	return journalID + "." + strconv.FormatUint(next, 10)
}
