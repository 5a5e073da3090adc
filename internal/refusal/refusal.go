package refusal

import "time"

// Limit is how long refusals in a row are retried.
const Limit = 30 * time.Second

// Series measures how long requests have been refused without a break. The zero value has seen no refusal.
type Series struct{ began time.Time }

// Lasts takes the outcome of each request, and reports whether all have been refused for [Limit].
func (s *Series) Lasts(refused bool) bool {
	switch {
	case !refused:
		s.began = time.Time{}
		return false
	case s.began.IsZero():
		s.began = time.Now()
	}
	return time.Since(s.began) >= Limit
}
