// Package typo measures how far what someone typed is from a word that exists.
package typo

// Distance counts the bytes to add, drop, change or swap with the next to turn a into b.
func Distance(a, b string) int {
	// The common prefix and suffix are skipped, because node names mostly differ only in the middle.
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	// row[j] is the count for a[:i] and b[:j]. last and older are the two rows before it.
	row, last, older := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for i := range len(a) + 1 {
		row, last, older = older, row, last
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = last[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(older[j-2], last[j], row[j-1])
			default:
				row[j] = 1 + min(last[j-1], last[j], row[j-1])
			}
		}
	}
	return row[len(b)]
}
