package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

const auditedJournal = "../../internal/query/testdata/recorded/format1/journal"

func TestAuditOfARecordedJournal(t *testing.T) {
	text := invoke(t, "audit", "--journal", auditedJournal)
	require.Zero(t, text.code, text.stderr)
	assert.Regexp(t, `Budget +held +[1-9]\d* +starts`, text.stdout)
	assert.Regexp(t, `Gates +- +0 `, text.stdout)
	assert.Contains(t, text.stdout, "Passed: no promise was broken, and the journal has")

	var report struct {
		Passed   bool
		Upgrades []struct{ Node string }
	}
	require.NoError(t, json.Unmarshal([]byte(invoke(t, "audit", "--journal", auditedJournal, "-o", "json").stdout), &report))
	assert.True(t, report.Passed)

	table := invoke(t, "audit", "--journal", auditedJournal, "-o", "csv")
	rows, err := csv.NewReader(strings.NewReader(table.stdout)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, len(report.Upgrades)+1)
	assert.Contains(t, table.stdout, ",Failed,CrashLoop,")
	assert.Equal(t, []string{"2", "node-01", "7f5bbfcbc6", "846db94c75", "driver:crash", "driver:v2"}, rows[2][1:7], "the repair")
	assert.Contains(t, rows[2], "Upgraded")
	assert.Contains(t, table.stderr, "gap")
}

func TestAuditRejectsAnUnknownRolloutRunOrFormat(t *testing.T) {
	assertFails(t, invoke(t, "audit", "drivr", "--journal", auditedJournal), exitFailed, `there is no rollout "drivr"; there is driver`)
	assertFails(t, invoke(t, "audit", "driver", "--run", "99", "--journal", auditedJournal), exitFailed, "no run 99 of driver")
	assertFails(t, invoke(t, "audit", "--run", "0", "--journal", auditedJournal), exitUsage, "they count from 1")
	assertFails(t, invoke(t, "audit", "-o", "yaml", "--journal", auditedJournal), exitUsage, "text, json and csv")
}

func TestAuditOfAServerNamesThePromiseAndTheSequence(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	broken := fixture.Append(querytest.Progress("gpu-driver", "n\x1b[2J", event.Deferred, event.Reason{}))[0]
	server := httptest.NewServer(api.NewHandler(fixture.View, fixture.Journal))
	defer server.Close()
	for _, format := range []string{"text", "json", "csv"} {
		got := invoke(t, "audit", "--server", server.URL, "-o", format)
		assert.Equal(t, exitFailed, got.code)
		assert.Contains(t, got.stderr, fmt.Sprintf("Explained is broken at sequence %d", broken.Sequence))
		assert.NotContains(t, got.stdout+got.stderr, "\x1b")
	}
}

func TestAuditKeepsTextFromBecomingAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "a;=1": "a;'=1", "gpu-07": "gpu-07", "zone=a": "zone=a",
	} {
		assert.Equal(t, want, escapeFormula(text))
	}
	assert.NotContains(t, escapeFormula("a\r\n=1\t=2"), "\n")
}

func TestAuditListsAnAfterThatCouldNotRun(t *testing.T) {
	fixture := querytest.New(t)
	node := querytest.Node("n1")
	node.Marks.Claim = &event.Claim{ID: "1", Holders: []event.Holder{{Rollout: "gpu-driver", Hooks: []event.BegunHook{{Name: "noout", OwesAfter: true}}}}}
	fixture.Append(&event.Started{Rules: event.HookRules}, fixture.Run(""), node)
	deleted := fixture.Append(&event.Gone{Kind: event.Nodes, Ref: node.Ref})[0]
	server := httptest.NewServer(api.NewHandler(fixture.View, fixture.Journal))
	defer server.Close()

	text := invoke(t, "audit", "--server", server.URL)
	require.Zero(t, text.code, text.stderr)
	assert.Regexp(t, fmt.Sprintf(`noout +%d +\S+ +gpu-driver run 1, node n1: the node was deleted`, deleted.Sequence), text.stdout)
	assert.Contains(t, text.stdout, "; the after of 1 hook could not run.")
	assert.Contains(t, invoke(t, "audit", "--server", server.URL, "-o", "json").stdout, `"cause": "NodeDeleted"`)
	assert.Contains(t, invoke(t, "audit", "--server", server.URL, "-o", "csv").stderr, "the after of 1 hook could not run")
}
