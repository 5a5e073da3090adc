package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/layout"
	"github.com/rollbook/rollbook/internal/printable"
)

// screen redraws a block of lines in place on a terminal.
type screen struct {
	out  io.Writer
	size func() (width, height int)
	// rows is the height of the block that is on the screen.
	rows int
}

// screenOf returns nil unless out is a terminal that can move its cursor.
func screenOf(out io.Writer) *screen {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &screen{out: out, size: func() (int, int) {
		width, height, err := term.GetSize(int(file.Fd()))
		if err != nil || width < 10 || height < 3 {
			return 80, 24
		}
		return width, height
	}}
}

// draw replaces the block. It counts the rows that each line takes and cuts the block to the window's height,
// because the cursor can only move back over rows that are still on the screen.
func (s *screen) draw(lines []string) error {
	width, height := s.size()
	if width < layout.Columns {
		lines = layout.Unwrap(lines)
	}
	var wrapped []string
	for _, line := range lines {
		wrapped = append(wrapped, layout.Wrap(printable.Text(line), min(width, layout.Columns))...)
	}
	var frame strings.Builder
	if s.rows > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA", s.rows)
	}
	s.rows = 0
	for i, line := range wrapped {
		// The terminal wraps a command that is wider than the window, and so it can still be copied as one line.
		columns := layout.Width(line)
		rows := max(1, (columns+width-1)/width)
		if s.rows+rows+min(1, len(wrapped)-1-i) >= height {
			frame.WriteString("...\x1b[K\n")
			s.rows++
			break
		}
		frame.WriteString(line)
		// In a full row the cursor stays on the last character, which would be erased.
		if columns < rows*width {
			frame.WriteString("\x1b[K")
		}
		frame.WriteString("\n")
		s.rows += rows
	}
	frame.WriteString("\x1b[J")
	_, err := io.WriteString(s.out, frame.String())
	return err
}

// keep leaves the block on the screen, so that the next output goes below it.
func (s *screen) keep() {
	if s != nil {
		s.rows = 0
	}
}
