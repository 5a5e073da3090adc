package main

import (
	"strings"
	"testing"
)

func TestHoldAndReleaseRefuseAWrongCommandLine(t *testing.T) {
	for want, args := range map[string][]string{
		"name at least one node; try: rollbook hold NODE --reason TEXT": {"hold", "--reason", "fan"},
		"name at least one node; try: rollbook release NODE":            {"release"},
		"say why with --reason":                                         {"hold", "n1", "--reason", " "},
		"--reason takes at most 256 bytes":                              {"hold", "n1", "--reason", strings.Repeat("x", 257)},
		"bytes of UTF-8":                                                {"hold", "n1", "--reason", "L\xfcfter"},
		`"n1,n2" is not a name that a node can`:                         {"hold", "n1,n2", "--reason", "fan"},
		`"../pods" is not a name that a node can`:                       {"release", "../pods"},
		"--timeout must not be negative":                                {"release", "n1", "--wait", "--timeout=-1s"},
	} {
		assertFails(t, invoke(t, args...), exitUsage, want)
	}
}
