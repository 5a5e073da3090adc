package layout

const (
	// minProse is the narrowest column that text is wrapped in. With less room, it goes under its row.
	minProse = 40
	// shortCell is the width of a phase, a time or a reason, but not of a long name.
	shortCell = 24
)

// Table aligns cells in columns, and returns the lines of each row.
//
// Text in the last column wraps under itself or, if the other columns leave little room, under its row. If
// those alone are too wide, a row breaks after a long name, and continues in the same columns on the next line.
func Table(rows [][]string, indent, gap int) [][]string {
	starts := columnStarts(rows, indent, gap)
	lines := make([][]string, len(rows))
	for i, row := range rows {
		w := writer{columns: Columns, margin: indent + hangingIndent}
		for column, cell := range row {
			if cell == "" {
				continue
			}
			start, last := starts[column], column == len(row)-1
			if Width(w.line)+gap > start {
				w.newLine()
			}
			if start+Width(cell) > Columns && column > 0 && (!last || Columns-start < minProse) {
				start = w.margin
				w.newLine()
			}
			w.moveTo(start)
			w.fill(cell, max(start, w.margin))
		}
		lines[i] = w.done()
	}
	return lines
}

func columnStarts(rows [][]string, indent, gap int) []int {
	// short is each column's width without its long cells.
	var widths, short []int
	for _, row := range rows {
		for column, cell := range row {
			if column == len(widths) {
				widths, short = append(widths, 0), append(short, 0)
			}
			widths[column] = max(widths[column], Width(cell))
			if Width(cell) <= shortCell {
				short[column] = max(short[column], Width(cell))
			}
		}
	}
	excess := indent - gap - Columns
	for column, width := range widths {
		if column == len(widths)-1 {
			width = short[column]
		}
		excess += width + gap
	}
	starts := make([]int, len(widths))
	for column, width := range widths {
		if excess > 0 {
			excess, width = excess-width+short[column], short[column]
		}
		starts[column], indent = indent, indent+width+gap
	}
	return starts
}
