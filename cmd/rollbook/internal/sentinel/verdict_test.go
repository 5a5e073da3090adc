package sentinel

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAVersionOfTheFileAsksInOneBootOnly(t *testing.T) {
	// The node is in the boot "second". The clock takes the file to be new or old.
	looksNew := file{exists: true, modified: 7, kernelBootID: "second"}
	looksOld := file{exists: true, modified: 7, kernelBootID: "second", beforeBoot: true}
	for _, test := range []struct {
		name    string
		file    file
		earlier verdict
		want    string
	}{
		{"a new file", looksNew, verdict{}, "second"},
		{"an old file", looksOld, verdict{}, stale},
		{"it outlasted a reboot, and the clock is behind", looksNew, verdict{"first", 7, "first"}, stale},
		{"it was stale, and the clock is set back", looksNew, verdict{stale, 7, "second"}, stale},
		{"it asked, and the clock is set ahead", looksOld, verdict{"second", 7, "second"}, "second"},
		{"it was stale, and is touched", looksNew, verdict{stale, 6, "first"}, "second"},
		{"it was written again after the reboot", looksNew, verdict{"first", 6, "first"}, "second"},
		{"it asked before the kubelet reported this boot", looksNew, verdict{"first", 7, "second"}, "second"},
	} {
		got := valueFor(test.file, "second", test.earlier)
		assert.Equal(t, test.want, got.value, test.name)

		restored, ours := parseVerdict(got.fieldManager(), got.value)
		assert.True(t, ours, test.name)
		assert.Equal(t, got, restored, test.name)
		assert.Equal(t, stale, valueFor(file{exists: true, modified: 7, kernelBootID: "third"}, "third", restored).value, "%s, after another reboot", test.name)
	}
}
