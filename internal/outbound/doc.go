// Package outbound sends HTTP requests to the servers that a rollout names: those of its gates, its hooks and its chat channels.
//
// The rules:
//
//   - Redirects are never followed. One could leak the token, or lead to a login page that returns 200.
//   - A request has a time limit, and its reply a size limit.
//   - An error's text goes into the journal and the log. So it contains no token, no part of a URL, and nothing
//     that varies between two tries that fail in the same way.
package outbound
