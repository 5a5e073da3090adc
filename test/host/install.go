package host

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

// A Bundle is a set of programs, or other files, that are installed together.
type Bundle struct {
	Name, Version string
	Files         []string
	// CostHint tells a waiting user what the first install involves, such as "a build of about a minute".
	CostHint string
	// Install puts the files into bin. It may use scratch for temporary files.
	Install func(ctx context.Context, bin, scratch string) error
}

// Installer finds programs, and installs the missing ones into a cache folder.
type Installer struct {
	Cache    string
	Progress io.Writer
}

// Find returns the path of each of the bundle's programs, by name.
func (in Installer) Find(ctx context.Context, b Bundle) (map[string]string, error) {
	paths := map[string]string{}
	for _, program := range b.Files {
		if path, ok := in.onPath(ctx, program, b.Version); ok {
			paths[program] = path
			continue
		}
		bin, err := in.Folder(ctx, b)
		if err != nil {
			return nil, err
		}
		paths[program] = filepath.Join(bin, program)
	}
	return paths, nil
}

// Folder installs the bundle if necessary, and returns its folder in the cache. Unlike Find, it ignores PATH.
func (in Installer) Folder(ctx context.Context, b Bundle) (string, error) {
	home := filepath.Join(in.Cache, b.Name+"-"+b.Version)
	if err := in.ensure(ctx, b, home); err != nil {
		return "", fmt.Errorf("install %s %s: %w", b.Name, b.Version, err)
	}
	return filepath.Join(home, "bin"), nil
}

// ensure installs into a temporary folder and then renames it, so that an interrupted install
// never looks complete.
func (in Installer) ensure(ctx context.Context, b Bundle, home string) error {
	if firstMissing(filepath.Join(home, "bin"), b.Files) == "" {
		return nil
	}
	lock, err := Lock(ctx, home+".lock", "another install of "+b.Name, in.Progress)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if firstMissing(filepath.Join(home, "bin"), b.Files) == "" {
		return nil
	}

	partial := home + ".partial"
	bin, scratch := filepath.Join(partial, "bin"), filepath.Join(partial, "scratch")
	if err := EmptyFolder(partial, bin, scratch); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }()

	Logf(in.Progress, "installing %s %s into %s (once; %s)", b.Name, b.Version, home, b.CostHint)
	began := time.Now()
	err = WithHeartbeat(in.Progress, "installing "+b.Name, func() error { return b.Install(ctx, bin, scratch) })
	if err != nil {
		return err
	}
	if program := firstMissing(bin, b.Files); program != "" {
		return fmt.Errorf("the install did not produce %s", program)
	}
	if err := EmptyFolder(home); err != nil {
		return err
	}
	if err := os.Rename(bin, filepath.Join(home, "bin")); err != nil {
		return err
	}
	Logf(in.Progress, "installed %s in %s", b.Name, time.Since(began).Round(time.Second))
	return nil
}

// firstMissing returns the first of the programs that is not in bin.
func firstMissing(bin string, programs []string) string {
	for _, program := range programs {
		if _, err := os.Stat(filepath.Join(bin, program)); err != nil {
			return program
		}
	}
	return ""
}

// EmptyFolder creates each folder, or empties it if it exists.
func EmptyFolder(paths ...string) error {
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
	}
	return nil
}

var minorVersion = regexp.MustCompile(`\d+\.\d+\.`)

// onPath finds a program on PATH that has the wanted major and minor version.
func (in Installer) onPath(ctx context.Context, program, version string) (string, bool) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", false
	}
	cmd := exec.Command(path, "--version")
	if program == "kubectl" {
		cmd = exec.Command(path, "version", "--client")
	}
	cmd.Env = IsolatedEnv(in.Cache, os.DevNull)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	output, err := Output(ctx, cmd)
	return path, err == nil && minorVersion.FindString(output) == minorVersion.FindString(version)
}
