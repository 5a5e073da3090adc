package gates

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// credentials are a gate's token and CA certificates. Either may be absent. If roots is nil, the system's are used.
type credentials struct {
	token string
	roots *x509.CertPool
}

// readCredentials reads the files on every call, because the kubelet updates mounted Secrets.
func readCredentials(root, name string) (c credentials, err error) {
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
	switch {
	case tokenErr != nil || authorityErr != nil:
		return c, fmt.Errorf("the files in %s cannot be read", folder)
	case !hasToken && !hasAuthority:
		return c, fmt.Errorf("neither token nor ca.crt is mounted in %s", folder)
	}
	c.token = string(token)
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

// readOptional reads a file that may not exist, without any byte order mark or surrounding whitespace.
func readOptional(path string) (text []byte, there bool, err error) {
	text, err = os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))), true, err
}
