package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/internal/manifest"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// files is the value of -f, for plan and import.
type files []string

func addFilesFlag(cmd *cobra.Command) *files {
	var f files
	cmd.Flags().StringArrayVarP((*[]string)(&f), "filename", "f", nil, "a YAML or JSON `file`, or - for standard input; may be given several times")
	// This fails only for a flag that does not exist.
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0:
			return usageErrorf("a file is given with -f; try: %s -f %s", cmd.CommandPath(), strings.Join(append(f, args...), " -f "))
		case len(f) == 0:
			return usageErrorf("give a file with -f, or -f - for standard input")
		}
		return nil
	}
	return &f
}

func (f files) read(cmd *cobra.Command) (all []manifest.Object, err error) {
	for _, path := range f {
		objects, err := readManifest(cmd, path)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func readManifest(cmd *cobra.Command, path string) ([]manifest.Object, error) {
	if path == "-" {
		return readStandardInput(cmd)
	}
	file, err := os.Open(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok && strings.Contains(path, "://") {
		return nil, fmt.Errorf("cannot read %s: -f takes no URL; download it, or pipe it to -f -", path)
	} else if ok {
		return nil, fmt.Errorf("cannot read %s: %w; check the path given to -f", path, failure.Err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; give each of its files with a -f of its own", path)
	}
	return manifest.Read(path, file)
}

// readStandardInput reads in a goroutine, because Ctrl-C does not interrupt a read from a terminal.
func readStandardInput(cmd *cobra.Command) ([]manifest.Object, error) {
	var objects []manifest.Object
	read := make(chan error, 1)
	go func() {
		var err error
		objects, err = manifest.Read("standard input", cmd.InOrStdin())
		read <- err
	}()
	select {
	case err := <-read:
		return objects, err
	case <-cmd.Context().Done():
		return nil, cmd.Context().Err()
	}
}

// nothingToRead is the error for input that holds only other kinds.
func nothingToRead(wanted string, objects []manifest.Object, next string) error {
	return fmt.Errorf("the input has no %s, only %s; %s", wanted, printable.Clip(wording.Names(manifest.Kinds(objects)), 200), next)
}
