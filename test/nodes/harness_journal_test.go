//go:build nodes

package nodes_test

import (
	"encoding/json"
	"path/filepath"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/witness"
)

// impact returns what all the cluster's runs have cost so far, and the JSON that it was read from.
func (c *cluster) impact() (impact client.Impact, text []byte) {
	c.t.Helper()
	text = []byte(c.stdout("impact", "--output=json"))
	c.must(json.Unmarshal(text, &impact))
	return impact, text
}

func (c *cluster) evictionsSoFar() (evictions int) {
	c.t.Helper()
	impact, _ := c.impact()
	for _, workload := range impact.Workloads {
		evictions += workload.Evictions
	}
	return evictions
}

// checkJournal audits the journal, and requires impact to have counted the evictions that the witness saw.
func (c *cluster) checkJournal(evictionsBefore int, seen witness.Report) {
	c.t.Helper()
	c.mustRun("audit")
	// impact counts what workloads lost. The restart of a validator is part of the upgrade.
	want := evictionsBefore - seen.EvictedDaemons
	for _, evicted := range seen.Evicted {
		want += evicted
	}
	assert.Equal(c.t, want, c.evictionsSoFar(), "evictions, as the witness and as impact count them")
}

// saveJournal saves the journal and its impact among the artifacts.
func (c *cluster) saveJournal() {
	c.t.Helper()
	_, text := c.impact()
	c.save("impact.json", text)
	c.mustRun("journal", "backup", filepath.Join(c.t.ArtifactDir(), "journal"))
}
