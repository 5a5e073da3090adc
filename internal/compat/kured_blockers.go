package compat

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/weburl"
)

// kuredBlockingPods comes after kuredDrain, whose result it adds to.
func (c *conversion) kuredBlockingPods(flags *kuredFlags) error {
	const flag = "--blocking-pod-selector"
	var selectors []*v1alpha1.Selector
	for _, text := range flags.blockingPods {
		selector, err := kuredSelector(flag, text)
		if err != nil {
			return err
		} else if selector == nil {
			c.pause("an empty " + flag + " matches kured's own pod, and kured never reboots")
			continue
		}
		selectors = append(selectors, selector)
	}
	if selectors = mergeAlternatives(selectors); len(selectors) == 0 {
		return nil
	}
	c.spec.WaitFor = &v1alpha1.WaitFor{PodSelector: *selectors[0], Cordon: new(false)}
	c.warn("%s became spec.waitFor, which, unlike kured, does not wait for the pods of DaemonSets or for static pods; if it selects such pods, add a gate that checks them", flag)
	for _, selector := range selectors[1:] {
		// The low order keeps the node's other pods running until these are gone.
		c.spec.Drain.Rules = append(c.spec.Drain.Rules, v1alpha1.DrainRule{PodSelector: selector, Action: v1alpha1.DrainAwait, Order: -1})
	}
	if len(selectors) > 1 {
		c.warn("spec.waitFor takes one %s, so the others became Await rules in spec.drain.rules; their pods are not evicted, but their node waits for them cordoned, "+
			"and counts against spec.maxParallel; to avoid that, give all those pods one label and select it in spec.waitFor", flag)
	}
	return nil
}

func (c *conversion) kuredAlerts(flags *kuredFlags) error {
	if flags.prometheusURL == "" {
		for _, name := range []string{"alert-filter-regexp", "alert-filter-match-only", "alert-firing-only"} {
			if flags.set.Changed(name) {
				c.warn("--%s is dropped, because it does nothing without --prometheus-url", name)
			}
		}
		return nil
	}
	address, err := c.kuredPrometheus(flags.prometheusURL)
	if err != nil {
		return err
	}
	var matchers []string
	if flags.set.Changed("alert-filter-regexp") {
		if _, err := regexp.Compile(flags.alertFilter); err != nil {
			return fmt.Errorf("--alert-filter-regexp: %w; correct it", err)
		}
		c.carryVariables("--alert-filter-regexp", flags.alertFilter)
		operator := "!~"
		if flags.alertMatchOnly {
			operator = "=~"
		}
		// kured looks for the expression anywhere in the name, and Prometheus matches the whole name.
		matchers = append(matchers, "alertname"+operator+strconv.Quote(".*(?:"+flags.alertFilter+").*"))
	}
	if flags.alertFiringOnly {
		matchers = append(matchers, `alertstate="firing"`)
	}
	query := "ALERTS"
	if len(matchers) > 0 {
		query += "{" + strings.Join(matchers, ",") + "}"
	}
	c.spec.Gates = []v1alpha1.Gate{{Name: "alerts", Prometheus: &v1alpha1.PrometheusGate{Endpoint: v1alpha1.Endpoint{URL: address}, Query: query}}}
	return nil
}

var (
	// urlUser and urlQuery match the parts of an address that can hold a secret.
	urlUser  = regexp.MustCompile(`^([a-z]+://)[^/?#]*@`)
	urlQuery = regexp.MustCompile(`(?s)[?#].*`)
)

// kuredPrometheus never quotes the address. It removes the secrets as text, because an address with a variable does not parse.
func (c *conversion) kuredPrometheus(given string) (string, error) {
	address := urlUser.ReplaceAllString(given, "$1")
	// A password with /, ? or # in it ends the user part early, and would be printed as the port or the path.
	if strings.Contains(address, "@") {
		return "", errors.New("--prometheus-url: is not an address, or has an @ outside its user part; remove the user and password, and write any other @ as %40")
	}
	address = urlQuery.ReplaceAllString(address, "")
	if _, ok := weburl.Host(variable.ReplaceAllLiteralString(address, "1")); !ok {
		return "", errors.New("--prometheus-url: is not an address that starts with http:// or https://; correct it, or substitute its variable")
	}
	if address != given {
		c.warn("the user, password or query of --prometheus-url is left out, since it can be a secret; no node starts until the gate gets an answer, so give it credentials if it needs them")
	}
	c.carryVariables("--prometheus-url", address)
	return address, nil
}
