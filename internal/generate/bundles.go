package main

import (
	"encoding/json"
	"log"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// bundles maps each entry point to its bundle. The paths are relative to this folder.
var bundles = map[string]string{
	"../browser/injected/bindings.ts":     "../browser/injected/bindings.gen.js",
	"../browser/injected/clock.ts":        "../browser/injected/clock.gen.js",
	"../browser/injected/early.ts":        "../browser/injected/early.gen.js",
	"../browser/injected/evaluate.ts":     "../browser/injected/evaluate.gen.js",
	"../browser/injected/main.ts":         "../browser/injected/page.gen.js",
	"../browser/injected/mainworld.ts":    "../browser/injected/mainworld.gen.js",
	"../browser/injected/site-storage.ts": "../browser/injected/site-storage.gen.js",
	"../extension/src/popup.ts":           "../extension/static/popup.gen.js",
	"../extension/src/offscreen.ts":       "../extension/static/pulse.gen.js",
	"../extension/src/worker.ts":          "../extension/static/worker.gen.js",
	"../panel/ui/card.ts":                 "../panel/static/card.gen.js",
	"../panel/ui/chat/main.ts":            "../panel/static/chat-card.gen.js",
	"../panel/ui/main.ts":                 "../panel/static/panel.gen.js",
}

const (
	cellEntry = "../jsapi/js/main.ts"
	// Each file in partsDir is the entry point of a part of the cell's program. See jsapi/js/parts.ts.
	partsDir   = "../jsapi/js/parts"
	programDir = "../jsapi/program"
)

// bundleOptions minify, because a bundle is loaded again for each document or cell.
func bundleOptions(entry string) api.BuildOptions {
	return api.BuildOptions{
		EntryPoints: []string{entry}, Bundle: true, Format: api.FormatIIFE, Target: api.ES2023, Metafile: true,
		MinifyWhitespace: true, MinifySyntax: true, MinifyIdentifiers: true,
		Loader: map[string]api.Loader{".css": api.LoaderText}, LineLimit: 200, LogLevel: api.LogLevelWarning,
	}
}

// build returns a bundle, and the paths of the files in it.
func build(options api.BuildOptions) (text string, inputs []string) {
	result := api.Build(options)
	var metafile struct{ Inputs map[string]any }
	if len(result.Errors)+len(result.Warnings) > 0 || json.Unmarshal([]byte(result.Metafile), &metafile) != nil {
		log.Fatalf("cannot bundle %s", options.EntryPoints[0])
	}
	return string(result.OutputFiles[0].Contents), slices.Collect(maps.Keys(metafile.Inputs))
}

func writeBundles() {
	for entry, path := range bundles {
		text, _ := build(bundleOptions(entry))
		write(path, scriptBanner+text)
	}

	// The cell's program keeps its identifiers, because a model sees its class names in messages.
	options := bundleOptions(cellEntry)
	options.MinifyIdentifiers = false
	text, inMain := build(options)
	write(filepath.Join(programDir, "main.gen.js"), scriptBanner+text)

	parts, _ := filepath.Glob(partsDir + "/*.ts") // the pattern is valid
	for _, entry := range parts {
		options.EntryPoints, options.Format, options.External = []string{
			entry,
		}, api.FormatCommonJS, []string{
			"*/core.ts",
		}
		text, inputs := build(options)
		for _, input := range inputs {
			// A second copy of a module would have its own state and its own classes.
			if slices.Contains(inMain, input) && !strings.HasSuffix(input, ".gen.ts") {
				log.Fatalf("%s imports %s, which is in the main bundle. Import it through core.ts", entry, input)
			}
		}
		name := strings.TrimSuffix(filepath.Base(entry), ".ts")
		write(filepath.Join(programDir, name+".gen.js"),
			scriptBanner+"globalThis[Symbol.for('wheelhouse.part')]((require, module) => {"+text+"})\n")
	}
}
