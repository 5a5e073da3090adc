package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
)

type platform struct{ os, arch string }

// release is one version's binaries, each at dist/OS/ARCH/rollbook.
type release struct {
	version, dist string
	platforms     []platform
}

func (r release) binary(p platform) ([]byte, error) {
	return os.ReadFile(filepath.Join(r.dist, p.os, p.arch, "rollbook"))
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// The version must be valid as an image tag and in a file name.
var validVersion = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

var errUsage = errors.New("usage: release -version V -dist DIR (-license FILE archives | -image REPOSITORY push) OS/ARCH [OS/ARCH]")

func run(ctx context.Context, args []string, out io.Writer) error {
	var r release
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.StringVar(&r.version, "version", "", "the version, which is the image's tag")
	flags.StringVar(&r.dist, "dist", "", "the folder that holds OS/ARCH/rollbook")
	license := flags.String("license", "", "the file to put in each archive as LICENSE")
	repository := flags.String("image", "", "the repository to push to")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() < 2 {
		return errUsage
	}
	if !validVersion.MatchString(r.version) {
		return fmt.Errorf("the version %q cannot be an image's tag; use letters, digits, '.', '_' and '-', as in VERSION=v1.2.3", r.version)
	}
	for _, text := range flags.Args()[1:] {
		system, arch, found := strings.Cut(text, "/")
		if !found {
			return fmt.Errorf("%q is not a platform; try: PLATFORMS=linux/amd64", text)
		}
		r.platforms = append(r.platforms, platform{system, arch})
	}
	switch flags.Arg(0) {
	case "archives":
		return r.writeArchives(*license, out)
	case "push":
		return r.push(ctx, *repository, out)
	}
	return errUsage
}
