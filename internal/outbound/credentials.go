package outbound

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rollbook/rollbook/internal/weburl"
)

// DefaultCredentials is the default of rollbook run --credentials, and where the chart mounts them.
const DefaultCredentials = "/etc/rollbook/credentials"

// credentials are the files of one folder. Any may be absent. If roots is nil, the system's are used.
type credentials struct {
	token, url string
	roots      *x509.CertPool
}

// CheckCredentials returns why a request could not use these credentials.
func (c Client) CheckCredentials(name string, needsURL bool) error {
	_, err := readCredentials(c.Credentials, name, needsURL)
	return err
}

// readCredentials reads the files on every call, because the kubelet updates mounted Secrets.
func readCredentials(root, name string, needsURL bool) (c credentials, err error) {
	switch {
	case name == "":
		return c, nil
	case root == "":
		return c, fmt.Errorf("it needs the credentials %s, and rollbook runs without --credentials", name)
	case !filepath.IsLocal(name):
		return c, errors.New("its credentials are not the name of a folder")
	}
	folder := filepath.Join(root, name)
	token, hasToken, tokenErr := readOptional(filepath.Join(folder, "token"))
	authority, hasAuthority, authorityErr := readOptional(filepath.Join(folder, "ca.crt"))
	address, hasAddress, addressErr := readOptional(filepath.Join(folder, "url"))
	switch {
	case cmp.Or(tokenErr, authorityErr, addressErr) != nil:
		return c, fmt.Errorf("the files in %s cannot be read", folder)
	case needsURL && !hasAddress, !needsURL && !hasToken && !hasAuthority:
		return c, NotMounted(folder, needsURL)
	case needsURL && !isWebAddress(string(address)):
		return c, fmt.Errorf("the file url in %s is not one http or https URL without a user or password", folder)
	}
	c.token, c.url = string(token), string(address)
	if hasToken && (c.token == "" || strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return credentials{}, fmt.Errorf("the token in %s is not one word of ASCII", folder)
	}
	if hasAuthority {
		if c.roots = x509.NewCertPool(); !c.roots.AppendCertsFromPEM(authority) {
			return credentials{}, fmt.Errorf("ca.crt in %s holds no PEM certificate", folder)
		}
	}
	return c, nil
}

// NotMounted is the error for a folder that lacks the files that a request needs.
func NotMounted(folder string, needsURL bool) error {
	if needsURL {
		return fmt.Errorf("no file url is mounted in %s", folder)
	}
	return fmt.Errorf("neither token nor ca.crt is mounted in %s", folder)
}

func isWebAddress(text string) bool {
	_, ok := weburl.Host(text)
	return ok && !strings.Contains(text, " ")
}

// readOptional reads a file that may not exist, without any byte order mark or surrounding whitespace.
func readOptional(path string) (text []byte, there bool, err error) {
	text, err = os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))), true, err
}
