package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// onDesktop is JavaScript that defines what the tests of applications share.
const onDesktop = codeOf + `
	const { computer, computerUse } = agent;
	const sh = async (command) => (await computer.shell(command, { timeout: 60000 })).stdout;
	const failureOf = (promise) => promise.then(() => 'no error', (error) => error.code + ': ' + error.message);
	const find = (app, match) => app.waitFor({ ...match, timeout: 60000 }).then(({ index }) => index, async (error) => {
		console.log(match, await look(app));
		throw error;
	});
	const press = async (app, match) => app.click(await find(app, match));
	const look = (app) => app.getAXState({ emit: false, disableDiffing: true });
	const start = async (command) => {
		const before = (await computerUse.listApps({ emit: false })).map(({ pid }) => pid);
		await sh(command + ' >/dev/null 2>&1 &');
		for (;; await new Promise((resolve) => setTimeout(resolve, 50))) {
			const found = (await computerUse.listApps({ emit: false })).find(({ pid }) => !before.includes(pid));
			if (found) return computerUse.getApp({ pid: found.pid });
		}
	};
`

// The commands that prepare an application which would otherwise ask something, or save unasked.
const (
	prepareOffice = `mkdir -p ~/.config/libreoffice/4/user; cp office.xcu ~/.config/libreoffice/4/user/registrymodifications.xcu; `
	startChromium = `mkdir -p ~/.config/chromium/Default; ` +
		`echo '{"download": {"prompt_for_download": true}}' > ~/.config/chromium/Default/Preferences; ` +
		`chromium --no-first-run --disable-background-networking `
	startFirefox = `mkdir profile; cp firefox.prefs profile/user.js; firefox-esr --profile profile `
)

// withApplications returns an agent whose desktop has no network, and has the files of
// testdata/toolkits in its workspace.
func withApplications(t *testing.T, flags ...string) (*user, *agent) {
	t.Helper()
	u := newUser(t)
	a := u.withDesktop("sandbox", append([]string{"--computer-network", "none"}, flags...)...)
	paths, err := filepath.Glob("testdata/toolkits/*")
	must(t, err)
	files := map[string]string{}
	for _, path := range paths {
		contents, err := os.ReadFile(path)
		must(t, err)
		files[filepath.Base(path)] = string(contents)
	}
	equal(t, a.onDesktop(`for (const [name, text] of Object.entries(given)) await computer.writeFile(name, text);
		'copied'`, files), "=> copied")
	return u, a
}

// onDesktop runs a cell that has the definitions of onDesktop, and a value as "given".
func (a *agent) onDesktop(code string, given any) string {
	a.t.Helper()
	encoded, err := json.Marshal(given)
	must(a.t, err)
	code = onDesktop + "const given = " + string(encoded) + ";\n" + code
	return shown(a.call(map[string]any{"code": code, "timeout_ms": 120_000}, nil))
}

// An editorCase is an application of one toolkit, in which notes.txt is edited and saved anew.
type editorCase struct {
	toolkit string
	// isQuick marks the cases that make test runs.
	isQuick bool
	Start   string `json:"start"`
	Menu    string `json:"menu"`
	// FileName matches the value with which the file dialog's field starts.
	FileName string `json:"fileName"`
	SaveAs   string `json:"saveAs"`
	// Read prints the saved file's text.
	Read string `json:"read"`
}

var editorCases = []editorCase{
	{toolkit: "GTK 3", Start: "mousepad notes.txt", Menu: "File", FileName: "^notes"},
	{toolkit: "GTK 4", Start: "gnome-text-editor notes.txt", Menu: "Menu", FileName: "^notes"},
	{toolkit: "Qt 5", isQuick: true, Start: "featherpad notes.txt", Menu: "File", FileName: "^notes"},
	{toolkit: "Qt 6", Start: "focuswriter notes.txt", Menu: "File", FileName: "^notes"},
	{toolkit: "Swing", Start: "java Editor.java notes.txt", Menu: "File", FileName: "^$"},
	{toolkit: "Chromium", Start: startChromium + "editor.html", Menu: "Document", FileName: "^new"},
	{toolkit: "Firefox", Start: startFirefox + "editor.html", Menu: "Document", FileName: "^new"},
	{
		toolkit:  "LibreOffice",
		Start:    prepareOffice + "soffice --headless --convert-to odt notes.txt; soffice notes.odt",
		Menu:     "File",
		FileName: "^notes",
		SaveAs:   "saved.odt",
		Read:     "unzip -p saved.odt content.xml | sed -n 's/.*<text:p [^>]*>//p' | sed 's/<[^>]*>//g'",
	},
}

func TestEditingAndSavingInEachToolkit(t *testing.T) {
	t.Parallel()
	// There are more different characters than the keyboard has spare keys.
	typed := " Привет مرحبا ไทย नमस्ते 한국어 😀 "
	for i := range 200 {
		typed += string(rune(0x4e00 + 7*i))
	}

	for _, editor := range editorCases {
		if testing.Short() && !editor.isQuick {
			continue
		}
		t.Run(editor.toolkit, func(t *testing.T) {
			t.Parallel()
			_, a := withApplications(t)
			got := a.onDesktop(`
				const { editor, typed } = given;
				await computer.writeFile('notes.txt', 'start 😀😀 berth 12 booked');
				const app = await start(editor.start);
				const field = await find(app, { value: /^start/ });

				await app.selectText(field, '12');
				await app.typeText('14');
				await find(app, { value: /^start 😀😀 berth 14 booked/ });

				await app.setValue(field, 'Grüße 😀 日本語');
				await app.selectText(field, '日本語', { selectionType: 'cursor_after' });
				await app.typeText(typed);
				await find(app, { value: new RegExp(typed.slice(-3)) });

				await press(app, { title: editor.menu, kind: /menu|button/ });
				await press(app, { title: /^Save As/, kind: /menu_item/ });
				const path = '/home/cua/workspace/' + (editor.saveAs || 'saved.txt');
				await find(app, { title: 'Cancel', kind: 'button' });
				await app.setValue(await find(app, { kind: 'text', value: new RegExp(editor.fileName) }), path);
				await press(app, { title: 'Save', kind: 'button' });
				(await sh('until [ -s ' + path + ' ]; do sleep 0.05; done; ' + (editor.read || 'cat saved.txt'))).trim()`,
				map[string]any{"editor": editor, "typed": typed})
			equal(t, got, "=> Grüße 😀 日本語"+typed)
		})
	}
}
