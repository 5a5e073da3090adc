// Package httpserver makes HTTP servers whose connections take a bounded amount of memory and
// file descriptors, whatever their clients do. Package api bounds the answers.
package httpserver
