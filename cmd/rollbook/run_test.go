package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRetentionIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]int64{
		"10Gi": 10 << 30, "10GiB": 10 << 30, "10 GB": 10e9, "500m": 500e6, "64k": 64e3, "64KiB": 64 << 10, "1.5Gi": 3 << 29, "4096": 4096,
		"1e9": 1e9, "lots": 0, "Gi": 0, "1e4294967297": 0, "16Ei": 0, "18446744073709551617": 0,
	} {
		require.Equal(t, want, parseSize(text), text)
	}
	for text, want := range map[string]time.Duration{"90d": 90 * 24 * time.Hour, "36h": 36 * time.Hour, "-1d": 0, "90": 0, "999999d": 0} {
		require.Equal(t, want, parseAge(text), text)
	}
}

func TestTheAPIListensOnLoopbackOnly(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:8080": true, "localhost:0": true, "[::1]:80": true, ":8080": false, "0.0.0.0:8080": false, "127.0.0.1": false, "": false,
	} {
		require.Equal(t, want, isLoopback(address), address)
	}
}

func TestRunRefusesToStartExposedAndUnprotected(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "journal")
	for flags, want := range map[string]string{
		"--listen :8443":                             "without --tls-cert and --tls-key the API has no authentication",
		"--listen :8443 --tls-cert tls.crt":          "TLS needs both",
		"--tls-key tls.key":                          "TLS needs both",
		"--sink events.example.com":                  "--sink is not an http or https URL",
		"--listen 8080":                              "is not a host and port",
		"--cluster-name prod\x1b[2J":                 "--cluster-name is not one line of text",
		"--cluster-name " + strings.Repeat("x", 254): "at most 253 bytes",
	} {
		args := append([]string{"run", "--journal", dir, "--kubeconfig", filepath.Join(dir, "none")}, strings.Fields(flags)...)
		assertFails(t, invoke(t, args...), exitUsage, want)
	}
	require.NoDirExists(t, dir)
}
