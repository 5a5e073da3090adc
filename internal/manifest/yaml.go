package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// aliasOverhead is the size in bytes that is counted for each value that an alias repeats, besides its text.
const aliasOverhead = 64

// yamlConverter converts the YAML documents of one file with kubectl's library, after checking
// the syntax tree for three things that the library does not refuse: text after the end of the
// document, which it ignores; aliases that expand without limit; and duplicate keys. The
// library's strict mode finds duplicates, but also refuses a key that overrides a merged one.
type yamlConverter struct {
	// aliasBytes is the size that the file's aliases have expanded to so far.
	aliasBytes int
	// entries is how many entries its documents have had so far.
	entries int
}

// toJSON converts one document, which starts on the given line of the file.
func (c *yamlConverter) toJSON(text []byte, line int) (document, error) {
	if c.entries += countEntries(text); c.entries > maxYAMLEntries {
		return document{}, errors.New("its lists and mappings have more entries than the limit of 1,000,000 for YAML; keep only the objects that are needed")
	}
	root, err := parseYAML(text)
	if err != nil {
		// Parse it again at its place in the file, so that the error has the file's line numbers.
		return document{}, syntaxError(append(bytes.Repeat([]byte("\n"), line-1), text...))
	}
	if err := c.check(root, "", line-1, false); err != nil {
		return document{}, err
	}
	if len(root.Content) > 0 {
		line += root.Content[0].Line - 1
	}
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return document{}, fmt.Errorf("line %d: this document cannot be converted to JSON: %w; put that value in quotes, or write it out", line, err)
	}
	return document{line, data}, nil
}

func parseYAML(text []byte) (*yamlv3.Node, error) {
	var root, next yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&root)
	if err == nil {
		err = decoder.Decode(&next)
	}
	switch {
	case errors.Is(err, io.EOF):
		return &root, nil
	case err == nil:
		return nil, fmt.Errorf("line %d: kubectl would ignore this document; end each line with LF or CRLF", next.Line)
	}
	return nil, err
}

// check walks a syntax tree with its aliases expanded. field is the nearest key above n,
// and offset is the number of lines before the document.
func (c *yamlConverter) check(n *yamlv3.Node, field string, offset int, inAlias bool) error {
	if inAlias {
		if c.aliasBytes += aliasOverhead + len(n.Value); c.aliasBytes > maxSize {
			return fmt.Errorf("line %d: its aliases expand past the limit of 16 MiB; write the values out", offset+n.Line)
		}
	}
	if n.Kind == yamlv3.AliasNode {
		return c.check(n.Alias, field, offset, true)
	}
	keys := map[string]bool{}
	for i, child := range n.Content {
		if n.Kind == yamlv3.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			key, line := cmp.Or(child.Alias, child), offset+child.Line
			switch {
			case key.Kind != yamlv3.ScalarNode:
				return fmt.Errorf("line %d: %s has a key that is not text; if this is a template, render it first", line, cmp.Or(field, "the document"))
			case strings.HasPrefix(key.Value, "\u00a0"):
				return fmt.Errorf("line %d is indented with a no-break space, where YAML needs spaces", line)
			case keys[key.Value]:
				return fmt.Errorf("line %d: duplicate field %q; keep one, or put --- between two objects", line, key.Value)
			}
			keys[key.Value] = true
		}
		childField := field
		if n.Kind == yamlv3.MappingNode && i%2 == 1 {
			childField = n.Content[i-1].Value
		}
		if err := c.check(child, childField, offset, inAlias); err != nil {
			return err
		}
	}
	return nil
}

// syntaxHints name the usual mistakes of copying and pasting, which the parser's errors do not.
var syntaxHints = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence, which must go"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*\S`), "is indented with a tab, where YAML needs spaces"},
	{regexp.MustCompile(`(?m)(^ *|:|-)\x{a0}`), "has a no-break space, where YAML needs a plain one"},
	{regexp.MustCompile(`\{\{|\{%|%\{`), "looks like a template, which must be rendered first"},
}

// syntaxError explains why text does not parse.
func syntaxError(text []byte) error {
	_, err := parseYAML(text)
	cause := "it is not valid YAML or JSON: " + strings.TrimPrefix(fmt.Sprint(err), "yaml: ")
	if strings.Contains(cause, "exceeded max depth") {
		return errTooDeep
	}
	for _, h := range syntaxHints {
		if at := h.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%s; line %d %s", cause, 1+countLines(text[:at[0]]), h.hint)
		}
	}
	return errors.New(cause)
}
