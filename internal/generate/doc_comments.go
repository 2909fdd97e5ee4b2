package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"
)

// docComments reads the comments of this module's types from their source, since reflection does
// not have them. The zero value is ready to use.
type docComments struct {
	// byFolder has the comments of each package that has been read, keyed by "Type.Field", or by
	// "Type." for the type itself.
	byFolder map[string]map[string]string
}

// find returns the comment of a struct's field or, if field is empty, of the type itself.
func (d *docComments) find(t reflect.Type, field string) (string, error) {
	folder, isOurs := strings.CutPrefix(t.PkgPath(), "wheelhouse/")
	if !isOurs {
		return "", nil
	}
	if d.byFolder[folder] == nil {
		comments, err := readComments(filepath.Join("../..", folder))
		if err != nil {
			return "", err
		}
		if d.byFolder == nil {
			d.byFolder = map[string]map[string]string{}
		}
		d.byFolder[folder] = comments
	}
	return d.byFolder[folder][t.Name()+"."+field], nil
}

func readComments(folder string) (map[string]string, error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil {
		return nil, err
	}
	comments := map[string]string{}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.TYPE {
				addTypeComments(comments, group)
			}
		}
	}
	return comments, nil
}

func addTypeComments(comments map[string]string, group *ast.GenDecl) {
	for _, spec := range group.Specs {
		spec := spec.(*ast.TypeSpec)
		prefix := spec.Name.Name + "."
		comments[prefix] = spec.Doc.Text()
		if !group.Lparen.IsValid() {
			comments[prefix] = group.Doc.Text()
		}
		structType, ok := spec.Type.(*ast.StructType)
		if !ok {
			continue
		}
		for _, field := range structType.Fields.List {
			if len(field.Names) > 0 {
				comments[prefix+field.Names[0].Name] = field.Doc.Text()
			}
		}
	}
}
