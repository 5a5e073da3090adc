package query

import (
	"net/http"

	"github.com/rollbook/rollbook/api/client"
)

// problemLength bounds an error that repeats what was asked.
const problemLength = 2000

// Problem returns an error that has an HTTP status, and that reads the same from a server and from a journal.
func Problem(status int, detail string) *client.Problem {
	return &client.Problem{Title: http.StatusText(status), Status: status, Detail: Clip(Plain(detail), problemLength)}
}
