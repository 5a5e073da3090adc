package controller

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// rereadAfter limits how often TLS handshakes cause the files to be read.
const rereadAfter = 500 * time.Millisecond

// certificate is the last valid key pair that was read from the API's certificate and key files.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu        sync.Mutex
	pair      *tls.Certificate
	read      time.Time
	lastError string
}

func loadCertificate(certFile, keyFile string, log *slog.Logger) (*certificate, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log, read: time.Now()}
	var err error
	if c.pair, err = c.load(); err != nil {
		return nil, fmt.Errorf("cannot use the certificate: %w; --tls-cert and --tls-key take a certificate and its key, in PEM", err)
	}
	return c, nil
}

func (c *certificate) load() (*tls.Certificate, error) {
	certPEM, certErr := os.ReadFile(c.certFile)
	keyPEM, keyErr := os.ReadFile(c.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	bom := []byte("\xef\xbb\xbf")
	pair, err := tls.X509KeyPair(bytes.TrimPrefix(certPEM, bom), bytes.TrimPrefix(keyPEM, bom))
	return &pair, err
}

// current returns the key pair, and reloads it if it is due. It keeps the last valid pair
// while a file is missing, or while only one of the two has been replaced.
func (c *certificate) current() *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < rereadAfter {
		return c.pair
	}
	c.read = time.Now()
	pair, err := c.load()
	if err != nil {
		if c.lastError != err.Error() {
			c.log.Warn("cannot reload the certificate; still serving the last one", "error", err)
		}
		c.lastError = err.Error()
		return c.pair
	}
	if !bytes.Equal(pair.Certificate[0], c.pair.Certificate[0]) {
		c.log.Info("reloaded the certificate", "file", c.certFile)
	}
	c.pair, c.lastError = pair, ""
	return pair
}
