package history

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

var classes = []string{"fact", "decision", "command", "result"}

type filter struct {
	node, rollout string
	// types are classes such as result, or full types such as result.evict.
	types []string
}

func filterOf(q client.EventQuery) (filter, error) {
	f := filter{node: q.Node, rollout: q.Rollout}
	for _, kind := range strings.FieldsFunc(strings.ToLower(q.Type), func(r rune) bool { return r == ',' || r == ' ' }) {
		kind = strings.TrimPrefix(kind, "dev.rollbook.")
		if class, _, _ := strings.Cut(kind, "."); !slices.Contains(classes, class) {
			return f, query.Problem(http.StatusBadRequest, fmt.Sprintf(
				"%q is not a type of event: give one of the classes %s, or a type such as result.evict", printable.Excerpt(kind), wording.Names(classes)))
		}
		f.types = append(f.types, kind)
	}
	return f, nil
}

// CheckTypes returns an error if a list of event types has an unknown
// class. Such a list would otherwise just match nothing.
func CheckTypes(types string) error {
	_, err := filterOf(client.EventQuery{Type: types})
	return err
}

var podType = []event.Body{new(event.Pod)}

// skips reports whether a record is a pod that the filter cannot match. Pods are most
// of a journal, so not decoding them saves most of the time.
func (f filter) skips(record []byte) bool {
	if f.rollout == "" && f.hasType("fact.pod-seen") {
		return false
	}
	at, pod := event.Peek(record, podType)
	return pod && at != 0
}

func (f filter) hasType(kind string) bool {
	class, _, _ := strings.Cut(kind, ".")
	return len(f.types) == 0 || slices.Contains(f.types, class) || slices.Contains(f.types, kind)
}

func (f filter) matches(body event.Body) bool {
	t := wording.TopicOf(body)
	return f.hasType(t.Type) && (f.node == "" || t.Node == f.node) && (f.rollout == "" || t.Rollout == f.rollout || patchConcerns(body, f.rollout))
}

// patchConcerns reports whether an event is a node patch in whose claim the rollout is a
// holder. One patch can serve several rollouts, but it names only the first.
func patchConcerns(body event.Body, rollout string) bool {
	c, ok := body.(*event.Command)
	return ok && c.Patch != nil && slices.ContainsFunc([]*event.Claim{c.Patch.From.Claim, c.Patch.To.Claim}, func(claim *event.Claim) bool {
		return claim != nil && slices.ContainsFunc(claim.Holders, func(h event.Holder) bool { return h.Rollout == rollout })
	})
}
