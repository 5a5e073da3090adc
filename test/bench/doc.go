// Command bench measures rollbook against its targets, beside a minimal script (the floor) and NVIDIA's
// k8s-operator-libs (the peer). It reports each figure on stderr as soon as it is known, and ends
// with a Markdown table on stdout. docs/contributing/benchmarks.md says how each is measured.
//
// It reads CPU time and memory from /proc, so it needs Linux.
package main
