package jsapi

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jsapi/manifest"
	"wheelhouse/internal/policy"
	"wheelhouse/internal/version"
)

// pluginRoot is where ZCode's bootstraps look for their modules. No such folder exists.
const pluginRoot = "/wheelhouse/plugin"

// Node.js has its own names for some systems and processors.
var (
	nodePlatforms     = map[string]string{"windows": "win32"}
	nodeArchitectures = map[string]string{"amd64": "x64", "386": "ia32"}
)

func (c *cell) setup(request api.Call) manifest.Setup {
	meta := map[string]any{}
	maps.Copy(meta, request.Context)
	if request.Title != "" {
		meta["title"] = request.Title
	}
	features := map[string]policy.Features{}
	for _, each := range c.call.Browsers.All {
		features[each.ID] = c.call.FeaturesOf(each)
	}
	ownFolder := filepath.ToSlash(c.call.Files.Own().Dir())
	return manifest.Setup{
		Cwd:             filepath.ToSlash(c.call.Files.Dir()),
		HomeDir:         ownFolder,
		TmpDir:          ownFolder,
		PluginRoot:      pluginRoot,
		Version:         version.String(),
		Platform:        cmp.Or(nodePlatforms[runtime.GOOS], runtime.GOOS),
		Arch:            cmp.Or(nodeArchitectures[runtime.GOARCH], runtime.GOARCH),
		RequestMeta:     meta,
		Browsers:        features,
		TestIDAttribute: cmp.Or(c.TestIDAttribute, "data-testid"),
		Subagent:        errors.Is(c.call.NoBrowser, ErrSubagent),
	}
}
