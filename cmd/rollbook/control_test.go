package main

import (
	"strings"
	"testing"
)

func TestEachControlRefusesAReasonThatTheJournalWouldNotKeepWhole(t *testing.T) {
	for _, verb := range []string{"pause", "resume", "promote", "abort", "rollback", "retry"} {
		for _, reason := range []string{strings.Repeat("ü", maxReason/2+1), "\xff"} {
			assertFails(t, invoke(t, verb, "driver", "--reason", reason), exitUsage, "at most 256 bytes of UTF-8")
		}
	}
}
