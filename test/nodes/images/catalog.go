package images

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/rollbook/rollbook/test/host"
)

func shellLayer(ctx context.Context, root string) (v1.Layer, error) {
	busybox := filepath.Join(root, "usr/bin/busybox")
	applets, err := host.Output(ctx, exec.Command(busybox, "--list"))
	if err != nil {
		return nil, err
	}
	l := newLayer(root).program("bin/busybox", busybox).program("bin/flock", filepath.Join(root, "usr/bin/flock"))
	for applet := range strings.FieldsSeq(applets) {
		l.link("bin/"+applet, "busybox")
	}
	return l.build()
}

// AddWorkloads adds busybox:1.37, and under [Host] pause, trainer and device-plugin
// at v1, and driver at v1 to v9 and crash.
func (r *Registry) AddWorkloads(ctx context.Context, devicePlugin string) error {
	errs := []error{
		r.push(ctx, "library/busybox:1.37", "sh", newLayer(r.root)),
		r.push(ctx, "pause:v1", "pause", newLayer(r.root).script("pause")),
		r.push(ctx, "trainer:v1", "trainer", newLayer(r.root).script("trainer")),
		r.push(ctx, "device-plugin:v1", "device-plugin", newLayer(r.root).staticBinary("bin/device-plugin", devicePlugin)),
	}
	for tag := range strings.FieldsSeq("v1 v2 v3 v4 v5 v6 v7 v8 v9 crash") {
		errs = append(errs, r.push(ctx, "driver:"+tag, "driver", newLayer(r.root).script("driver")))
	}
	return errors.Join(errs...)
}

// AddKubernetes adds the images that kubeadm wants for a release, whose programs are in the
// folder programs. Every release gets the same etcd.
func (r *Registry) AddKubernetes(ctx context.Context, version, programs, etcd string) error {
	list := exec.Command(filepath.Join(programs, "kubeadm"), "config", "images", "list", "--kubernetes-version="+version)
	list.Env = host.IsolatedEnv(programs, os.DevNull)
	wanted, err := host.Output(ctx, list)
	if err != nil {
		return err
	}
	for image := range strings.FieldsSeq(wanted) {
		_, reference, _ := strings.Cut(image, "/")
		program, _, _ := strings.Cut(path.Base(reference), ":")
		l := newLayer(r.root)
		switch program {
		case "pause":
			l.script(program)
		case "coredns":
			l.script(program).file("probes/health", nil).file("probes/ready", nil)
		case "etcd":
			l.script(program).program("bin/etcd-server", etcd)
		case "kube-proxy":
			addIptables(l)
			fallthrough
		default:
			l.staticBinary("usr/local/bin/"+program, filepath.Join(programs, program))
		}
		if err := r.push(ctx, reference, program, l); err != nil {
			return fmt.Errorf("release %s: %w", version, err)
		}
	}
	return nil
}

func addIptables(l *layer) {
	l.program("usr/sbin/xtables-nft-multi", filepath.Join(l.root, "usr/sbin/xtables-nft-multi"))
	for _, name := range []string{"iptables", "ip6tables"} {
		for _, suffix := range []string{"", "-save", "-restore"} {
			l.link("usr/sbin/"+name+suffix, "xtables-nft-multi")
		}
	}
	extensions, err := filepath.Glob(filepath.Join(l.library("xtables"), "*.so"))
	l.err = errors.Join(l.err, err)
	for _, extension := range extensions {
		l.program(strings.TrimPrefix(extension, l.root+"/"), extension)
	}
}
