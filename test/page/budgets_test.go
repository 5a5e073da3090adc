package page

import (
	"regexp"
	"testing"

	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestBudgetsAndHeldNodesAreShown(t *testing.T) {
	const markup = `<img src=x><b id=injected>`
	fixture := querytest.New(t)
	fixture.Holds()
	b := newBrowser(t)
	b.open(serve(t, fixture))
	b.waitText("#legend", "Held")
	b.waitCount(`.cells > [data-phase="Held"]`, 2)
	b.waitText("#attention", "^Held h1 ")
	b.waitText("#budgets", "^NodeBudgets fleet Used up 3 of 3 used .* Rollout hw waits")

	fixture.Append(append(querytest.Freeze(querytest.Budget("year-end", 9), markup), querytest.Budget("racks", 5))...)
	b.waitText("#budgets", "^NodeBudgets year-end Frozen .*"+regexp.QuoteMeta(markup)+".* racks Has room 3 of 5 used")
	b.waitCount("#injected, main img", 0)
	b.checkAppearance("budgets")

	b.click(`#budgets [data-node="h3"]`)
	b.waitText("#why", "counts as unavailable in NodeBudget fleet, racks and year-end")
	b.click(`.cells > [data-phase="Pending"]`)
	b.waitText("#why", "year-end change freeze")
	b.click("#why .steps button")
	b.waitText("#mode", "^Past$")
	b.waitCount("#budgets article", 1)
}
