// Package weburl checks the URLs of the servers that a rollout names.
package weburl

import "net/url"

// Host returns the host of an http or https URL that has no user or password. For any other text, ok is false.
func Host(text string) (host string, ok bool) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return "", false
	}
	return u.Host, true
}
