package contexts

import (
	"io"
	"os"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// readFor is long enough to read what is in a pipe already.
const readFor = 20 * time.Millisecond

// plugin is a context's credential plugin, such as aws or kubelogin.
type plugin struct{ stderr *os.File }

// detachPlugin keeps a plugin off the terminal, which several cannot share. Its stderr goes to a pipe, so that a row can quote
// it, and so that a plugin which hangs does not keep the command's own stderr open after the command has ended.
//
// client-go has no setting for that. It takes os.Stderr when a client is made, which connect must do.
func detachPlugin(config *clientcmdapi.ExecConfig, connect func() error) (*plugin, error) {
	config.StdinUnavailable, config.StdinUnavailableMessage = true, "several clusters are asked at once"
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	os.Stderr = w
	return &plugin{r}, connect()
}

// output returns what the plugin has printed since the last call. A nil plugin has printed nothing.
func (p *plugin) output() string {
	if p == nil || p.stderr.SetReadDeadline(time.Now().Add(readFor)) != nil {
		return ""
	}
	// The pipe stays open, so the read always ends with the deadline's error.
	printed, _ := io.ReadAll(p.stderr)
	return string(printed)
}
