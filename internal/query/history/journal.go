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

// Restore replays the journal to the end of the batch that contains upTo, or to its end
// if upTo is 0. The state belongs to the caller, and is not frozen.
func Restore(j *journal.Journal, upTo uint64) (*state.State, error) {
	return state.Build(func(s *state.State) error {
		return event.DecodeAll(func(add func(uint64, []byte) error) error {
			return j.Restore(upTo, func(r journal.Record) error { return add(r.Sequence, r.Data) })
		}, func(e event.Event) { projector.Apply(s, e) })
	})
}

// Journal describes a journal. A time that cannot be read is left out, so
// that a damaged journal can still be identified.
func Journal(j *journal.Journal) *client.Journal {
	described, _ := describeJournal(j, j.Info())
	return described
}

func describeJournal(j *journal.Journal, info journal.Info) (described *client.Journal, err error) {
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

// CheckHead returns an error unless head is empty or looks like a hash. That tells a
// typing mistake from a head that the journal does not have.
func CheckHead(head string) error {
	if headForm.MatchString(head) {
		return nil
	}
	return query.Problem(http.StatusBadRequest, fmt.Sprintf("%q is not a journal head: give 16 to 64 hex digits", printable.Excerpt(head)))
}

// Verify checks the whole journal and its summaries, that every event can be decoded and, unless head is empty, that the chain passes through head.
func Verify(j *journal.Journal, head string) (*client.Journal, error) {
	if err := CheckHead(head); err != nil {
		return nil, err
	}
	// The journal is described before it is verified, so that the answer does not
	// include events that a writer appends during the check.
	checked := Journal(j)
	if err := verifyAll(j, head); err != nil {
		return nil, query.Problem(http.StatusConflict, err.Error())
	}
	return checked, nil
}
