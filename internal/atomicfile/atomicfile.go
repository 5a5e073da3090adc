// Package atomicfile replaces small files so that a crash leaves either the old content or the new.
package atomicfile

import (
	"encoding/json"
	"errors"
	"os"
)

// WriteJSON replaces a file with value as JSON. The folder is not synced, so a power loss can bring the old content back.
func WriteJSON[T any](path string, value T) error {
	temporary := path + ".new"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(value), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
