package compat

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/rollbook/rollbook/internal/manifest"
)

// maxKuredSettings limits a container's arguments, and its variables. Each can give a warning.
const maxKuredSettings = 1000

// readKuredFlags returns the flags that kured would run with, and warns of those that are dropped.
func (c *conversion) readKuredFlags(namespace string, container *corev1.Container) (*kuredFlags, error) {
	if len(container.Command)+len(container.Args) > maxKuredSettings || len(container.Env)+len(container.EnvFrom) > maxKuredSettings {
		return nil, fmt.Errorf("kured's container has more than %d arguments or variables; keep those that kured reads", maxKuredSettings)
	}
	args := container.Args
	// Without a command, the image starts kured.
	if len(container.Command) > 0 {
		line := slices.Concat(container.Command, container.Args)
		program := slices.IndexFunc(line, func(arg string) bool { return isKuredProgram(arg) && !strings.ContainsAny(arg, " \n=") })
		if program < 0 {
			return nil, errors.New("the container starts kured through a script, which import cannot read; give command: [kured], with the script's flags as args")
		}
		args = line[program+1:]
	}
	env, err := c.environment(namespace, container)
	if err != nil {
		return nil, err
	}
	flags := newKuredFlags()
	if err := c.readKuredArgs(flags, args, env); err != nil {
		return nil, err
	}
	if err := c.readKuredEnv(flags, env, prefersFlags(container.Image)); err != nil {
		return nil, err
	}
	flags.set.Visit(func(flag *pflag.Flag) {
		if instead := kuredDropped[flag.Name]; instead != "" {
			c.warn("--%s has no counterpart; %s", flag.Name, instead)
		}
	})
	return flags, nil
}

var (
	flagArgument = regexp.MustCompile(`(?s)^(--?)(\w[\w.-]*)(=?)(.*)$`)
	innerFlag    = regexp.MustCompile(`\s--([a-z-]+)`)
)

// readKuredArgs splits the arguments itself, because the library stops at an unknown flag, and its errors quote whole
// arguments, which can hold a secret.
func (c *conversion) readKuredArgs(flags *kuredFlags, args []string, env environment) error {
	unknown := map[string]bool{}
	for i := 0; i < len(args); i++ {
		parts := flagArgument.FindStringSubmatch(args[i])
		if parts == nil {
			c.warn("kured's argument %d is not a flag, and is dropped", i+1)
			continue
		}
		source, name, hasValue, value := parts[1]+parts[2], parts[2], parts[3] != "", parts[4]
		if !hasValue && value != "" || !isFreeText(name) && flags.hasFlagIn(value) {
			return fmt.Errorf("%s: has other text in the same argument; give each flag an entry of its own, as --flag=value", source)
		}
		valueFollows := !hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--")
		flag := flags.set.Lookup(name)
		switch {
		case flag == nil || parts[1] != "--":
			if !unknown[source] {
				c.warnUnknown(source, "--", manifest.Nearest(name, flags.names()))
			}
			if unknown[source] = true; valueFollows && !strings.HasPrefix(args[i+1], "-") {
				i++
			}
			continue
		case hasValue:
		case flag.NoOptDefVal != "":
			value = flag.NoOptDefVal
		case valueFollows:
			i++
			value = args[i]
		default:
			return fmt.Errorf("%s: has no value; write %s=VALUE", source, source)
		}
		if err := c.setKuredFlag(flags, flag, source, env.expand(value)); err != nil {
			return err
		}
	}
	return nil
}

// isFreeText reports whether a flag's value is a command or a message, which may well mention a flag.
func isFreeText(name string) bool {
	return name == "reboot-command" || name == "reboot-sentinel-command" || strings.HasPrefix(name, "message-template-")
}

// hasFlagIn reports whether a value goes on with another of kured's flags, as when a command line is given as one argument.
func (f *kuredFlags) hasFlagIn(value string) bool {
	return slices.ContainsFunc(innerFlag.FindAllStringSubmatch(value, -1), func(m []string) bool { return f.set.Lookup(m[1]) != nil })
}

func (c *conversion) warnUnknown(source, prefix, nearest string) {
	if nearest != "" {
		c.warn("%s is unknown, and is dropped; did you mean %s%s?", source, prefix, nearest)
	} else {
		c.warn("%s is unknown, and is dropped; see whether the rollout needs something in its place", source)
	}
}

const kuredEnvPrefix = "KURED_"

// readKuredEnv comes after readKuredArgs. A variable replaces a flag's value, and adds to a list, unless flagsWin.
func (c *conversion) readKuredEnv(flags *kuredFlags, env environment, flagsWin bool) error {
	bySuffix := map[string]*pflag.Flag{}
	flags.set.VisitAll(func(flag *pflag.Flag) { bySuffix[strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))] = flag })
	for _, name := range slices.Sorted(maps.Keys(env)) {
		suffix, isKured := strings.CutPrefix(name, kuredEnvPrefix)
		switch flag := bySuffix[suffix]; {
		case !isKured:
		case flag == nil:
			c.warnUnknown(name, kuredEnvPrefix, manifest.Nearest(suffix, slices.Sorted(maps.Keys(bySuffix))))
		case flagsWin && flag.Changed:
		case !flagsWin && flag.Name == "blocking-pod-selector":
			c.warn("%s is dropped, because kured ignores it since 1.16.2; to wait for those pods, give it as --%s", name, flag.Name)
		default:
			if err := c.setKuredFlag(flags, flag, name, env[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// prefersFlags reports whether the image is of a release in which a flag wins over its variable.
func prefersFlags(image string) bool {
	_, tag, _ := strings.Cut(path.Base(image), ":")
	release, err := version.ParseGeneric(tag)
	return err == nil && release.LessThan(version.MustParseGeneric("1.16.2"))
}
