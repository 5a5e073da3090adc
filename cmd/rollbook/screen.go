package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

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

// draw replaces the block. It wraps long lines itself and cuts the block to the window's height, because the
// cursor can only move back over rows that were counted and are still on the screen.
func (s *screen) draw(lines []string) error {
	width, height := s.size()
	var rows []string
	for _, line := range lines {
		rows = append(rows, wrap(printable.Text(line), width-1)...)
	}
	if len(rows) >= height {
		rows = append(rows[:height-2], "...")
	}
	var frame strings.Builder
	if s.rows > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA", s.rows)
	}
	for _, row := range rows {
		frame.WriteString(row + "\x1b[K\n")
	}
	frame.WriteString("\x1b[J")
	s.rows = len(rows)
	_, err := io.WriteString(s.out, frame.String())
	return err
}

// keep leaves the block on the screen, so that the next output goes below it.
func (s *screen) keep() {
	if s != nil {
		s.rows = 0
	}
}

// wrap breaks a line at spaces where it can, and indents the rest.
func wrap(line string, width int) (rows []string) {
	const indent = "    "
	rest := []rune(line)
	for len(rest) > width {
		end := width
		for i := width; i > width/2; i-- {
			if rest[i] == ' ' {
				end = i
				break
			}
		}
		rows = append(rows, string(rest[:end]))
		rest = []rune(indent + strings.TrimLeft(string(rest[end:]), " "))
	}
	return append(rows, string(rest))
}
