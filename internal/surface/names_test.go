package surface

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var rewrite = flag.Bool("rewrite", false, "add what is new to the lists under testdata")

var module = os.DirFS("../..")

func TestExportedGoNames(t *testing.T) {
	var lines []string
	require.NoError(t, fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if _, notModule := fs.Stat(module, name+"/go.mod"); entry.IsDir() && (notModule == nil || slices.Contains([]string{"internal", "testdata", ".git"}, entry.Name())) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(module, name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		require.NoError(t, err)
		if file.Name.Name != "main" && ast.FileExports(file) {
			for _, line := range declared(file) {
				lines = append(lines, path.Dir(name)+": "+line)
			}
		}
		return nil
	}))
	Check(t, "testdata/go.txt", lines, *rewrite)
}

func declared(file *ast.File) (lines []string) {
	for node := range ast.Preorder(file) {
		switch d := node.(type) {
		case *ast.FuncDecl:
			if receiver := typesOf(d.Recv); receiver == "" {
				lines = append(lines, "func "+d.Name.Name+signature(d.Type))
			} else if ast.IsExported(strings.TrimPrefix(receiver, "*")) {
				lines = append(lines, "func ("+receiver+") "+d.Name.Name+signature(d.Type))
			}
			d.Body = nil
		case *ast.TypeSpec:
			lines = append(lines, typeLines(d)...)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				if value, ok := spec.(*ast.ValueSpec); ok {
					lines = append(lines, valueLines(d.Tok, value)...)
				}
			}
		}
	}
	return lines
}

func typeLines(spec *ast.TypeSpec) []string {
	fields, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		return []string{"type " + spec.Name.Name + " " + types.ExprString(spec.Type)}
	}
	lines := []string{"type " + spec.Name.Name + " struct"}
	for _, field := range fields.Fields.List {
		rest := types.ExprString(field.Type)
		if field.Tag != nil {
			key, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
			rest += fmt.Sprintf(" json:%q", key)
		}
		if len(field.Names) == 0 {
			lines = append(lines, "type "+spec.Name.Name+" embeds "+rest)
		}
		for _, name := range field.Names {
			lines = append(lines, "type "+spec.Name.Name+" field "+name.Name+" "+rest)
		}
	}
	return lines
}

func valueLines(kind token.Token, spec *ast.ValueSpec) (lines []string) {
	for i, name := range spec.Names {
		line := kind.String() + " " + name.Name
		if spec.Type != nil {
			line += " " + types.ExprString(spec.Type)
		}
		if kind == token.CONST && i < len(spec.Values) {
			line += " = " + types.ExprString(spec.Values[i])
		}
		lines = append(lines, line)
	}
	return lines
}

func signature(f *ast.FuncType) string {
	return strings.TrimSuffix("("+typesOf(f.Params)+") ("+typesOf(f.Results)+")", " ()")
}

// typesOf omits the parameter names, which callers do not depend on.
func typesOf(fields *ast.FieldList) string {
	var all []string
	if fields != nil {
		for _, field := range fields.List {
			all = append(all, slices.Repeat([]string{types.ExprString(field.Type)}, max(1, len(field.Names)))...)
		}
	}
	return strings.Join(all, ", ")
}
