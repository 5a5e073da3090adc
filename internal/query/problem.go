package query

import (
	"net/http"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
)

// problemLength bounds an error that repeats what was asked.
const problemLength = 2000

// Problem returns an error that has an HTTP status, and that reads the same from a server and from a journal.
func Problem(status int, detail string) *client.Problem {
	return &client.Problem{Title: http.StatusText(status), Status: status, Detail: printable.Clip(printable.Text(detail), problemLength)}
}
