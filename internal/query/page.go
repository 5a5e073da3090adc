package query

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"sort"
	"strings"

	"github.com/rollbook/rollbook/api/client"
)

// MaxLimit is the most items in a page of the API.
const MaxLimit = 10_000

// Page asks for a part of a list. The zero Page asks for all of it.
type Page struct {
	Limit    int
	Continue string
}

const afterName = "after:"

// Paginate returns one page of items, which are sorted by name, and the token for the next page. The token
// contains the last name, so that no item is skipped or repeated when others are added or removed.
func Paginate[T any](page Page, items []T, name func(T) string) ([]T, string, error) {
	if page.Continue != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(page.Continue)
		last, ok := strings.CutPrefix(string(decoded), afterName)
		if err != nil || !ok {
			return nil, "", ErrBadToken
		}
		items = items[sort.Search(len(items), func(i int) bool { return name(items[i]) > last }):]
	}
	limit := cmp.Or(page.Limit, len(items))
	if len(items) <= limit {
		return items, "", nil
	}
	return items[:limit], base64.RawURLEncoding.EncodeToString([]byte(afterName + name(items[limit-1]))), nil
}

// ListPage is Paginate for a list of the API. It describes only the items on the page.
func ListPage[T, D any](view client.View, page Page, items []T, name func(T) string, describe func(T) D) (*client.List[D], error) {
	shown, next, err := Paginate(page, items, name)
	if err != nil {
		return nil, err
	}
	list := &client.List[D]{View: view, Items: make([]D, len(shown)), Continue: next}
	for i, item := range shown {
		list.Items[i] = describe(item)
	}
	return list, nil
}

// ErrBadToken is the error for a continue token that this list did not give out.
var ErrBadToken = Problem(http.StatusBadRequest, "continue is not a token of this list; pass on the one from the page before, or leave it out")
