package history

import (
	"fmt"
	"net/http"
	"regexp"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

// Restore folds the journal through the end of the batch that holds upTo, or to
// its end if upTo is 0. The state is the caller's own, and not frozen.
func Restore(j *journal.Journal, upTo uint64) (*state.State, error) {
	return state.Build(func(s *state.State) error {
		return event.DecodeAll(func(add func(uint64, []byte) error) error {
			return j.Restore(upTo, func(r journal.Record) error { return add(r.Sequence, r.Data) })
		}, func(e event.Event) { projector.Apply(s, e) })
	})
}

// Journal describes a journal. It leaves out a time that cannot be read, so that a damaged journal is still named.
func Journal(j *journal.Journal) *client.Journal {
	described, _ := describeSpan(j, j.Info())
	return described
}

func describeSpan(j *journal.Journal, info journal.Info) (described *client.Journal, err error) {
	described = &client.Journal{
		ID: info.ID, Format: info.Format, Cluster: info.Cluster, First: info.First, Last: info.Last,
		Head: info.Head, Size: info.Size, Segments: info.Segments,
	}
	if info.First <= info.Last {
		if described.LastTime, err = timeAt(j, info.Last); err == nil {
			described.FirstTime, err = timeAt(j, info.First)
		}
	}
	return described, err
}

var headForm = regexp.MustCompile(`^([0-9a-fA-F]{16,64})?$`)

// CheckHead tells a mistyped head from one that a journal lacks. An empty head passes.
func CheckHead(head string) error {
	if headForm.MatchString(head) {
		return nil
	}
	return query.Problem(http.StatusBadRequest, fmt.Sprintf("%q is not a journal head: give 16 to 64 hex digits", printable.Excerpt(head)))
}

// Verify checks the whole journal and, unless head is empty, that its chain passes through head.
func Verify(j *journal.Journal, head string) (*client.Journal, error) {
	if err := CheckHead(head); err != nil {
		return nil, err
	}
	// Described first, so that a writer cannot make the answer claim more than was checked.
	checked := Journal(j)
	if err := j.Verify(head); err != nil {
		return nil, query.Problem(http.StatusConflict, err.Error())
	}
	return checked, nil
}
