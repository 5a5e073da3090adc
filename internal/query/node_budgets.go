package query

import (
	"net/http"
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// listedInBudget is the most nodes, and the most domains, that a budget lists.
const listedInBudget = 100

// BudgetView is View for an answer about NodeBudgets, which rollbook may be unable to read while it reads all else.
func BudgetView(s *state.State) client.View {
	view := View(s)
	if warning := wording.NodeBudgetsNotSynced(s); view.Synced && warning != "" {
		view.Synced, view.Warning = false, warning
	}
	return view
}

// NodeBudgets returns a page of the NodeBudgets.
func NodeBudgets(s *state.State, page Page) (*client.List[client.NodeBudget], error) {
	describe := func(b *event.NodeBudget) client.NodeBudget { return DescribeBudget(s, b) }
	return ListPage(BudgetView(s), page, slices.Collect(s.NodeBudgets.All()), func(b *event.NodeBudget) string { return b.Name }, describe)
}

// NodeBudget returns how much of one NodeBudget is used.
func NodeBudget(s *state.State, name string) (client.NodeBudget, error) {
	warning := BudgetView(s).Warning
	if b := s.NodeBudget(name); b != nil {
		described := DescribeBudget(s, b)
		described.Warning = warning
		return described, nil
	}
	var names []string
	for b := range s.NodeBudgets.All() {
		names = append(names, b.Name)
	}
	return client.NodeBudget{}, Problem(http.StatusNotFound, wording.NoSuchNodeBudget(name, names)+wording.Prefixed(". ", warning))
}

// DescribeBudget returns how much of a NodeBudget of the state is used.
func DescribeBudget(s *state.State, b *event.NodeBudget) client.NodeBudget {
	use := CountBudget(s, b)
	for n := range s.OutNodes(event.BudgetScope{Budget: b.Name}) {
		if len(use.UnavailableNodes) == listedInBudget {
			break
		}
		use.UnavailableNodes = append(use.UnavailableNodes, describeUnavailable(s, n.Node))
	}
	for _, f := range b.Freezes {
		if f.Until > s.Time {
			use.Freezes = append(use.Freezes, client.Freeze{From: f.From.UTC(), Until: f.Until.UTC(), Reason: printable.Text(f.Reason)})
		}
	}
	for _, name := range RolloutNames(s) {
		if status := RolloutStatus(s, name); status != nil && waitsForBudget(status.Reason, b) {
			use.Waiting = append(use.Waiting, name)
		}
	}
	use.Message = wording.NodeBudgetMessage(s, b, use)
	return use
}

// CountBudget is the part of DescribeBudget that looks at no node: the counts, the full domains, the freeze and the reason.
func CountBudget(s *state.State, b *event.NodeBudget) client.NodeBudget {
	all := s.BudgetCounts(event.BudgetScope{Budget: b.Name})
	use := client.NodeBudget{Name: b.Name, Nodes: all.Nodes, Unavailable: all.Unavailable, Allowed: all.Nodes - all.Unavailable}
	if limit, limited := b.Limit("", all.Nodes); limited {
		use.MaxUnavailable, use.Allowed = &limit, max(0, limit-all.Unavailable)
	}
	keysWithRoom := addFullDomains(s, b, &use)
	if freeze := s.Freezing(b.Name); freeze != nil {
		use.FrozenUntil = freeze.Until.UTC()
	}
	switch {
	case b.Invalid != "":
		use.Reason, use.Allowed = wording.BudgetInvalid, 0
	case use.Nodes == 0:
		use.Reason, use.Allowed = wording.BudgetNoNodes, 0
	case !use.FrozenUntil.IsZero():
		use.Reason, use.Allowed = wording.BudgetFrozen, 0
	case use.Allowed == 0 || keysWithRoom < len(b.Topology):
		use.Reason = wording.BudgetUsedUp
	default:
		use.Reason = wording.BudgetHasRoom
	}
	return use
}

// addFullDomains lists the domains that have no room, and returns how many of the topology's keys have a domain with room.
func addFullDomains(s *state.State, b *event.NodeBudget, use *client.NodeBudget) int {
	hasRoom := map[string]bool{}
	for counts := range s.AllBudgetCounts(b.Name) {
		key := counts.Scope.Key
		switch limit, _ := b.Limit(key, counts.Nodes); {
		case key == "":
		case counts.Unavailable < limit:
			hasRoom[key] = true
		case len(use.FullDomains) == listedInBudget:
			use.UnlistedDomains++
		default:
			use.FullDomains = append(use.FullDomains, client.Domain{
				Key: key, Value: counts.Scope.Domain, Nodes: counts.Nodes, Unavailable: counts.Unavailable, MaxUnavailable: limit,
			})
		}
	}
	return len(hasRoom)
}

func describeUnavailable(s *state.State, n *event.Node) client.UnavailableNode {
	claim := n.Marks.Claim
	out := client.UnavailableNode{Name: n.Name, Cause: "Claimed"}
	for _, h := range claim.AllHolders() {
		out.Rollouts = append(out.Rollouts, printable.Text(h.Rollout))
	}
	switch {
	case claim.Hold().Active():
		out.Cause = "Held"
	case claim.State() == event.StateFailed:
		out.Cause = "Failed"
	case claim != nil || n.Marks.Unreadable || s.IsInProgress(n.Name):
	case !n.Ready:
		out.Cause = "NotReady"
	case n.Marks.Cordoned:
		out.Cause = "Cordoned"
	}
	return out
}

func waitsForBudget(why event.Reason, b *event.NodeBudget) bool {
	if why.Code != event.GangNeedsRoom && why.Code != event.GangTooLarge {
		return why.Code.Subject() == event.AboutNodeBudget && why.Object.Name == b.Name
	}
	isLimitOf := func(t event.DomainLimit) bool {
		return why.Limit().Field == event.BudgetLimit(event.BudgetScope{Budget: b.Name, Key: t.Key}, 0).Field
	}
	return isLimitOf(event.DomainLimit{}) || slices.ContainsFunc(b.Topology, isLimitOf)
}
