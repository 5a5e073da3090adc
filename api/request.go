package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

func readOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			writeError(w, query.Problem(http.StatusMethodNotAllowed, r.Method+" is not allowed: this API only reads; a rollout is changed through its NodeRollout"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// route returns a handler that refuses any parameter but these, calls answer, and writes its error if it has one.
func route(answer func(http.ResponseWriter, *http.Request) error, parameters ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := checkParameters(r.URL.RawQuery, parameters)
		if err == nil {
			err = answer(w, r)
		}
		if err != nil {
			writeError(w, err)
		}
	})
}

func noRoute(hint string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writeError(w, query.Problem(http.StatusNotFound, fmt.Sprintf("there is no route %q; %s", printable.Clip(r.URL.Path, 200), hint)))
	})
}

func checkParameters(rawQuery string, known []string) error {
	given, err := url.ParseQuery(rawQuery)
	if err != nil {
		return query.Problem(http.StatusBadRequest, "the query cannot be read: "+err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case !slices.Contains(known, name):
			return query.Problem(http.StatusBadRequest, fmt.Sprintf("parameter %q is unknown; this route takes %s", name, cmp.Or(wording.Names(known), "none")))
		case len(given[name]) > 1:
			return query.Problem(http.StatusBadRequest, fmt.Sprintf("parameter %q is given more than once", name))
		}
	}
	return nil
}

func pageOf(r *http.Request) (query.Page, error) {
	parameters := r.URL.Query()
	page := query.Page{Limit: query.MaxLimit, Continue: parameters.Get("continue")}
	if parameters.Has("limit") {
		limit, err := strconv.Atoi(parameters.Get("limit"))
		if err != nil || limit < 1 || limit > query.MaxLimit {
			return page, query.Problem(http.StatusBadRequest, fmt.Sprintf("limit must be a number from 1 to %d; use continue for the rest", query.MaxLimit))
		}
		page.Limit = limit
	}
	return page, nil
}
