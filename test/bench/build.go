package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// build runs first, so that no compiler runs during a measurement.
func (b *bench) build(ctx context.Context) error {
	b.logf("building")
	b.rollbook = filepath.Join(b.dir, "rollbook")
	args := []string{"-o", b.rollbook}
	if b.profile != "" {
		overlay := filepath.Join(b.dir, "overlay.json")
		text := fmt.Appendf(nil, `{"Replace": {%q: %q}}`,
			filepath.Join(b.root, "cmd/rollbook/bench_profile.go"), filepath.Join(b.root, "test/bench/testdata/profile.go"))
		if err := os.WriteFile(overlay, text, 0o600); err != nil {
			return err
		}
		args = append(args, "-overlay", overlay)
	}
	var err error
	if given := os.Getenv("ROLLBOOK_BIN"); given != "" && b.profile == "" {
		b.rollbook, err = filepath.Abs(given)
	} else {
		err = goBuild(ctx, b.root, append(args, "./cmd/rollbook")...)
	}
	if err != nil || b.peerRepeats == 0 || !b.wants(rowPlain, rowBudgets, rowGPU) {
		return err
	}
	// In a fixed place, go can skip the link when nothing has changed.
	b.peer = filepath.Join(b.root, "bin/bench-peer")
	return goBuild(ctx, filepath.Join(b.root, "test/bench/peer"), "-o", b.peer, ".")
}

func goBuild(ctx context.Context, dir string, args ...string) error {
	cmd := exec.CommandContext(ctx, "go", append([]string{"build"}, args...)...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build in %s: %w\n%s", dir, err, output)
	}
	return nil
}
