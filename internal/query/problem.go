package query

import (
	"net/http"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
)

// problemLength limits the length of an error, which may quote the user's input.
const problemLength = 2000

// Problem returns an error with an HTTP status. The command line prints the same
// text whether it came from a server or from a journal.
func Problem(status int, detail string) *client.Problem {
	return &client.Problem{Title: http.StatusText(status), Status: status, Detail: printable.Clip(printable.Text(detail), problemLength)}
}
