package setup

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

const tomlKey = "mcp_servers"

// editTOML edits Codex's settings as text, because no TOML encoder keeps comments. It then parses
// the result, to check that nothing else changed.
func editTOML(text []byte, s Server) ([]byte, error) {
	wanted := map[string]any{}
	if err := toml.Unmarshal(text, &wanted); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, err
	}
	entry, lineBreak := ensureTable(ensureTable(wanted, tomlKey), s.Name), lineBreakOf(text)
	if command, _ := entry["command"].(string); len(entry) > 0 && s.checkReplaceable(command) != nil {
		return nil, s.checkReplaceable(command)
	}
	header := regexp.MustCompile(
		`(?m)^[ \t]*\[\s*` + tomlKey + `\s*\.\s*["']?` + regexp.QuoteMeta(s.Name) + `["']?\s*\].*`,
	)
	if len(entry) == 0 && !header.Match(text) {
		text = endLine(text, lineBreak)
		if len(text) > 0 {
			text = append(text, lineBreak...)
		}
		text = fmt.Appendf(text, "[%s.%s]%s", tomlKey, s.Name, lineBreak)
	}
	set := func(key string, value any) {
		if at := header.FindIndex(text); at != nil &&
			fmt.Sprintf("%q", entry[key]) != fmt.Sprintf("%q", value) {
			text = setKey(text, at[1], key, literal(value), entry[key] != nil)
		}
		entry[key] = value
	}
	// Codex starts a server with an almost empty environment, plus what env_vars names.
	if variables := mergeVariables(entry["env_vars"], s.Variables); len(variables) > 0 {
		set("env_vars", variables)
	}
	if s.Flags != nil || entry["args"] == nil {
		set("args", s.args())
	}
	set("command", s.Command)
	got := map[string]any{}
	if toml.Unmarshal(text, &got) != nil || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", wanted) {
		return nil, fmt.Errorf("its %s are not laid out as [%[1]s.NAME] tables", tomlKey)
	}
	return text, nil
}

// mergeVariables returns the names that an entry lists, followed by the wanted ones that it lacks.
// It returns nil, which leaves the list as it is, if the list holds anything but names.
func mergeVariables(listed any, wanted []string) []string {
	items, isList := listed.([]any)
	if listed != nil && !isList {
		return nil
	}
	var names []string
	for _, item := range items {
		name, isName := item.(string)
		if !isName {
			return nil
		}
		names = append(names, name)
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// ensureTable returns the table under key, and creates it if needed.
func ensureTable(outer map[string]any, key string) map[string]any {
	inner, ok := outer[key].(map[string]any)
	if !ok {
		inner = map[string]any{}
		outer[key] = inner
	}
	return inner
}

// setKey sets a key in the table whose header ends at from.
func setKey(text []byte, from int, key, value string, exists bool) []byte {
	const quoted = `"(?:[^"\\]|\\.)*"|'[^']*'`
	old := regexp.MustCompile(
		`(?m)^[ \t]*` + key + `[ \t]*=[ \t]*(` + quoted + `|\[(?:` + quoted + `|#.*|[^]"'#])*\])`,
	)
	if at := old.FindSubmatchIndex(text[from:]); exists && at != nil {
		return slices.Concat(text[:from+at[2]], []byte(value), text[from+at[3]:])
	}
	lineBreak := lineBreakOf(text)
	text = endLine(text, lineBreak)
	from += slices.Index(text[from:], '\n') + 1
	return slices.Concat(text[:from], []byte(key+" = "+value+lineBreak), text[from:])
}
