package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"wheelhouse/internal/jsapi/manifest"
)

func TestWrappedOverloadedAndGenericMembersAreRead(t *testing.T) {
	t.Parallel()
	m, _, err := readManifest("testdata/wrapped.d.ts")
	if err != nil {
		t.Fatal(err)
	}
	wantTypes := []manifest.Type{
		{Name: "Wait", Definition: "{ timeout?: number }"},
		{Name: "Maybe", TypeParams: "<T>", Definition: "T | null"},
		{Name: "State", Definition: "'open' | 'a,  b'"},
		{Name: "Click", Definition: "Wait & { force?: boolean; trial?: boolean }"},
	}
	if !reflect.DeepEqual(m.Types, wantTypes) {
		t.Errorf("got  %+v\nwant %+v", m.Types, wantTypes)
	}

	want := manifest.Object{Name: "Widget", At: "page.widget()", Page: "widgets", Extends: "Base"}
	want.Members = []manifest.Member{{
		Name: "wrapped",
		Signature: "wrapped(to: { x: number; y: number }, steps?: number, options?: Omit<Click, 'trial'>): " +
			"Promise<Maybe<string>>",
		Doc:   "A comment over two lines.",
		Needs: "script", Hidden: true, Async: true,
		OptionsAt: 2, Options: []string{"timeout", "force"},
		Command: &manifest.Command{
			Name:  "widget.drag",
			Fixed: map[string]string{"how": "slowly"},
			Params: []manifest.Param{
				{Name: "to", Type: "{ x: number; y: number }"},
				{Name: "steps", Type: "number", Optional: true},
			},
		},
	}, {
		Name: "overloaded", Signature: "overloaded(name: string): Promise<void>", Doc: "By name.",
		Overloads: []manifest.Declaration{
			{Signature: "overloaded(index: number, options?: Click): Promise<void>", Doc: "By index."},
		},
		Async: true, OptionsAt: 1, Options: []string{"timeout", "force", "trial"},
	}, {
		Name: "shifted", Signature: "shifted(options?: Wait): void",
		Overloads: []manifest.Declaration{{Signature: "shifted(name: string, options?: Wait): void"}},
		OptionsAt: -1, Options: []string{"timeout"},
	}, {
		Name:      "generic",
		Signature: "generic<T, R extends Array<T>>(map: (item: T) => Promise<R>, options?: Wait | (() => void)): R",
		OptionsAt: 1, Options: []string{"timeout"},
	}, {
		Name: "new", Signature: "new(): Widget", OptionsAt: -1,
	}}
	if got := m.Objects[1]; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}

	table, err := memberTable(m)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{
		`"command":"widget.drag","fixed":{"how":"slowly"},"params":"to steps?:number"`,
		"WidgetCommands = Pick<API.Widget, 'wrapped'>",
	} {
		if !strings.Contains(table, part) {
			t.Errorf("members.gen.ts lacks %s:\n%s", part, table)
		}
	}
	if text := apiReference(m); !strings.Contains(text, "options?: Click): Promise<void>`\\\n  By index.") {
		t.Errorf("the reference lacks an overload:\n%s", text)
	}
}

func TestMistakesInTheDeclarationsAreReported(t *testing.T) {
	t.Parallel()
	for member, want := range map[string]string{
		"/** @comand x */ a(): Promise<void>;":                    "api.d.ts:2: @comand is not a tag",
		"/** @needs scripts */ a(): void;":                        `A.a needs "scripts"`,
		"/** @command x */ a(): void;":                            "must return a Promise",
		"/** @command x */ a(...names: string[]): Promise<void>;": "must have a name of its own",
		"a(options?: Missing): void;":                             "api.d.ts:2: Cannot find name 'Missing'",
	} {
		path := filepath.Join(t.TempDir(), "api.d.ts")
		if err := os.WriteFile(path, []byte("export interface A {\n"+member+"\n}\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, _, err := readManifest(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", member, err, want)
		}
	}
}
