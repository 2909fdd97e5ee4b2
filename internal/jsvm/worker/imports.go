package worker

import (
	"regexp"
	"strings"
)

// importStatement matches an import statement at the start of a line. Its groups are the default
// import's name, the namespace's name, the list in braces, and the module's name with its quotes.
// Import attributes are left out, since a file's extension says whether it is JSON.
var importStatement = regexp.MustCompile(`(?m)(?:^|;)[ \t]*import\s*` +
	`(?:([\w$]+)\s*,?\s*)??(?:\*\s*as\s+([\w$]+)\s*|\{([^}]*)\}\s*)?(?:from\s*)?('[^'\n]*'|"[^"\n]*")` +
	`(?:[ \t]*(?:with|assert)\s*\{[^}]*\})?`)

var importedAs = regexp.MustCompile(`\s+as\s+`)

// withDynamicImports rewrites import statements, which only a module may have, as calls of import().
// It moves no code to another line.
func withDynamicImports(code string) string {
	return importStatement.ReplaceAllStringFunc(code, func(statement string) string {
		parts := importStatement.FindStringSubmatch(statement)
		defaultName, namespace, list, module := parts[1], parts[2], parts[3], "await import("+parts[4]+")"
		var declarations []string
		if defaultName != "" {
			declarations = append(declarations, "{default: "+defaultName+"} = "+module)
		}
		if namespace != "" {
			declarations = append(declarations, namespace+" = "+module)
		}
		if list != "" {
			declarations = append(declarations, "{"+importedAs.ReplaceAllString(list, ": ")+"} = "+module)
		}
		rewritten := ";" + module + ";"
		if declarations != nil {
			rewritten = ";const " + strings.Join(declarations, ", ") + ";"
		}
		return rewritten + strings.Repeat("\n", max(0, strings.Count(statement, "\n")-strings.Count(rewritten, "\n")))
	})
}
