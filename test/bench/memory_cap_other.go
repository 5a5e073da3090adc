//go:build !linux

package main

import "errors"

func capMemory(int, int) (remove func() error, err error) {
	return func() error { return nil }, errors.New("cgroups need Linux")
}
