package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// output is the value of -o.
type output string

const (
	textOutput output = "text"
	jsonOutput output = "json"
	yamlOutput output = "yaml"
	csvOutput  output = "csv"
)

// outputFlag takes one of the formats that a command has.
type outputFlag struct {
	chosen  output
	formats []string
}

// addOutputFlag adds -o with the formats that most commands have.
func addOutputFlag(cmd *cobra.Command) *output {
	return addOutputFlagFor(cmd, "text or json", textOutput, jsonOutput)
}

// addOutputFlagFor adds -o with these formats, of which the first is the default.
func addOutputFlagFor(cmd *cobra.Command, usage string, formats ...output) *output {
	f := &outputFlag{chosen: formats[0]}
	for _, format := range formats {
		f.formats = append(f.formats, string(format))
	}
	cmd.Flags().VarP(f, "output", "o", usage)
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.formats, cobra.ShellCompDirectiveNoFileComp))
	return &f.chosen
}

func (f *outputFlag) String() string { return string(f.chosen) }

func (f *outputFlag) Type() string { return "format" }

func (f *outputFlag) Set(value string) error {
	if !slices.Contains(f.formats, value) {
		return errors.New("the formats are " + wording.Names(f.formats))
	}
	f.chosen = output(value)
	return nil
}

// printResult prints a command's result: value with -o json, and otherwise the lines.
func printResult[T any](cmd *cobra.Command, format output, value T, lines ...string) error {
	if format == jsonOutput {
		return printJSON(cmd.OutOrStdout(), value)
	}
	return printText(cmd.OutOrStdout(), lines)
}

func printJSON[T any](w io.Writer, value T) error {
	line, err := printable.JSON(value)
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, line, "", "  "); err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, &indented)
	return err
}
