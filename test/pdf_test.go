package test

import (
	"bytes"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/pdf"
)

// sharedPDFCache returns one cache for all the tests, since compiling PDFium takes seconds.
func sharedPDFCache() string { return filepath.Join(filepath.Dir(binary), "pdf-cache") }

func (u *user) sharePDFCache() {
	u.t.Helper()
	must(u.t, os.MkdirAll(sharedPDFCache(), 0o700))
	must(u.t, os.MkdirAll(u.home, 0o700))
	must(u.t, os.Symlink(sharedPDFCache(), filepath.Join(u.home, "pdf-cache")))
}

// withPDFs returns an agent whose workspace has these files.
func withPDFs(t *testing.T, files map[string]string) (*user, *agent) {
	u := newUser(t)
	u.sharePDFCache()
	for name, content := range files {
		u.write(filepath.Join(u.workspace, name), content)
	}
	return u, u.connect()
}

func pdfReader() *pdf.Reader {
	return pdf.NewReader(
		func() (*exec.Cmd, error) { return exec.Command(binary, "pdf-worker"), nil },
		sharedPDFCache(),
	)
}

func (f pdfFile) open() pdf.File {
	content := f.String()
	return pdf.File{
		Name:    "a.pdf",
		Content: io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))),
	}
}

func TestAPDFsTextSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	file := pdfFile{
		catalog: "/AcroForm<</Fields[4 0 R]>>",
		objects: []string{
			"<</Type/Annot/Subtype/Widget/FT/Tx/T(Vessel)/V(Tern)/Rect[50 600 250 630]>>",
			"<</Type/Annot/Subtype/FreeText/Contents(Paid in cash)/Rect[50 500 250 530]>>",
			"<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType2/BaseFont/X>>]>>",
		},
		pages: []pdfPage{
			{
				content: "BT /F 18 Tf 50 700 Td (Berth per night: 42.50, with a har-) Tj 0 -22 Td (bour view) Tj 0 -22 Td (Fuel: 1.80) Tj ET",
			},
			{content: scanContent},
			{content: scanContent + textPage("Scanned by the harbour office").content},
			{},
			{content: textPage("Vessel:").content, entries: "/Annots[4 0 R 5 0 R null]"},
			{
				content: "BT /G 18 Tf 50 700 Td <004100420043> Tj ET",
				entries: "/Resources<</Font<</G 6 0 R>>>>",
			},
		},
	}
	_, a := withPDFs(t, map[string]string{"港 tariff.pdf": file.String()})
	equal(t, a.js("await agent.pdf.text('港 tariff.pdf')"), `=> --- Page 1 of 6 ---
Berth per night: 42.50, with a har-
bour view
Fuel: 1.80

--- Page 2 of 6 ---
[This page: no text, only images or drawings, as in a scan]

--- Page 3 of 6 ---
[This page: mostly an image, whose text is not given]
Scanned by the harbour office

--- Page 4 of 6 ---
[This page: blank, or too damaged to show anything]

--- Page 5 of 6 ---
Vessel:
[Field "Vessel"] Tern
[Comment] Paid in cash

--- Page 6 of 6 ---
[This page: text that may be wrong, since its fonts do not name their characters]
ABC
~~
"港 tariff.pdf", page 2: no text, only images or drawings, as in a scan. Look with await agent.pdf.screenshot("港 tariff.pdf", 2)
"港 tariff.pdf", page 3: mostly an image, whose text is not given. Look with await agent.pdf.screenshot("港 tariff.pdf", 3)
"港 tariff.pdf", page 6: text that may be wrong, since its fonts do not name their characters. Look with await agent.pdf.screenshot("港 tariff.pdf", 6)`)
}

func TestABadPDFOrPageIsNamed(t *testing.T) {
	t.Parallel()
	sound := pdfFile{pages: []pdfPage{textPage("One"), textPage("Two")}}.String()
	_, a := withPDFs(t, map[string]string{
		"sound.pdf":   sound,
		"locked.pdf":  pdfFile{pages: []pdfPage{textPage("Wages")}, password: "sesame"}.String(),
		"cut.pdf":     sound[:40],
		"mended.pdf":  regexp.MustCompile(`(?s)6 0 obj.*0 n \n`).ReplaceAllString(sound, ""),
		"empty.pdf":   "",
		"signin.pdf":  "<html>Sign in first</html>",
		".hidden.pdf": sound,
	})
	for call, want := range map[string]string{
		"text('locked.pdf')":                         `"locked.pdf" is encrypted, and needs a password. If the user gave you one, pass { password }`,
		"text('locked.pdf', { password: 'sesame' })": "--- Page 1 of 1 ---\nWages",
		"text('cut.pdf')":                            `"cut.pdf" is damaged or incomplete, and cannot be opened. Get the file again`,
		"text('mended.pdf')": "[This PDF is damaged, and was repaired to be read, so parts may be missing]\n\n" +
			"--- Page 1 of 2 ---\nOne\n\n--- Page 2 of 2 ---\n[This page: damaged, and not readable]",
		"text('empty.pdf')":                    `"empty.pdf" is not a PDF: it is empty`,
		"screenshot('signin.pdf', 1)":          `"signin.pdf" is not a PDF: it holds HTML`,
		"text('.hidden.pdf')":                  "EACCES",
		"text('../outside.pdf')":               "outside the workspace",
		"text('missing.pdf')":                  "ENOENT",
		"text(Buffer.from('%PDF-'))":           "takes a path. Save the bytes first",
		"text('sound.pdf', { pages: [1, 3] })": `"sound.pdf" has no page 3. It has only pages 1-2`,
		"text('sound.pdf', { pages: [0] })":    `"0" names no page. Pages count from 1`,
		"text('sound.pdf', { pages: [] })":     "pages must be page numbers",
		"text('sound.pdf', { page: 1 })":       `agent.pdf.text has no option "page"`,
		"screenshot('sound.pdf', 0)":           "there is no page 0: pages count from 1",
		"screenshot('sound.pdf')":              "takes a path and the number of one page",
	} {
		contains(t, a.js("await agent.pdf.%s", call), want)
	}
}

func TestAPDFThatIsOpenedSaysHowToReadIt(t *testing.T) {
	t.Parallel()
	poster := pdfPage{
		content: "1 0 0 rg 0 0 7200 14400 re f",
		entries: "/MediaBox[0 0 14400 14400]/Group<</S/Transparency>>",
	}
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, pdfFile{pages: []pdfPage{textPage("Shore power: 6.75"), poster}})
	}))
	u, a := withPDFs(t, nil)
	got := a.js(
		"const coming = page.waitForEvent('download'); await page.goto('%s/tariff'); store.path = await (await coming).path()",
		site,
	)
	_, advice, _ := strings.Cut(got, "It is a PDF. Read it with: ")
	contains(t, a.js("%s", advice), "--- Page 1 of 2 ---\nShore power: 6.75")

	got = a.js(
		"const png = await agent.pdf.screenshot(store.path, 2); require('fs').writeFileSync('poster.png', png); png",
	)
	contains(t, got, "<image/png>", "is so large that it is drawn at 8.5% of its size")
	picture, err := png.Decode(bytes.NewReader([]byte(readFile(t, filepath.Join(u.workspace, "poster.png")))))
	must(t, err)
	equal(
		t,
		fmt.Sprint(picture.Bounds().Max, picture.At(100, 100), picture.At(1000, 100)),
		"(1225,1225) {255 0 0 255} {255 255 255 255}",
	)
}

func TestAPictureOfAPDFSaysWhenItLacksAFont(t *testing.T) {
	t.Parallel()
	file := pdfFile{
		objects: []string{"<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[" +
			"<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>"},
		pages: []pdfPage{
			{content: "BT /G 18 Tf 50 700 Td <6e2f53e3> Tj ET", entries: "/Resources<</Font<</G 4 0 R>>>>"},
		},
	}
	_, a := withPDFs(t, map[string]string{"port.pdf": file.String()})
	contains(t, a.js(
		"console.log(await agent.pdf.text('port.pdf')); await agent.pdf.screenshot('port.pdf', 1)",
	),
		"<image/png>", "港口", "uses fonts that the file does not hold")
}

func TestALongPDFIsReadUpToTheLimitOfText(t *testing.T) {
	t.Parallel()
	var file pdfFile
	for i := range 5000 {
		file.pages = append(file.pages, textPage(fmt.Sprint("Entry ", i+1)))
	}
	reader := pdfReader()
	reader.Limits.TextBytes = 300
	pages, err := pdf.ParseRanges("4990-9999, 2")
	must(t, err)
	text, notices, err := reader.Text(t.Context(), file.open(), pages)
	must(t, err)
	contains(t, text, "--- Page 2 of 5000 ---\nEntry 2\n", "Entry 4991\n\n[Reading")
	contains(
		t,
		strings.Join(notices, "\n"),
		"stopped at page 4992",
		"Not read: pages 4992-5000. Go on with { pages: '4992-5000' }",
	)
}

func TestAHostilePDFMeetsItsLimits(t *testing.T) {
	t.Parallel()
	// Each form draws the next one ten times, so the page has 10^12 objects.
	var file pdfFile
	for number := 4; number < 16; number++ {
		content := strings.Repeat("/X Do ", 10)
		file.objects = append(file.objects, fmt.Sprintf(
			"<</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X %d 0 R>>>>/Length %d>>\nstream\n%s\nendstream",
			number+1,
			len(content),
			content,
		))
	}
	file.pages = []pdfPage{
		textPage("One"),
		{content: "/X Do", entries: "/Resources<</XObject<</X 4 0 R>>>>"},
		textPage("Three"),
	}

	reader := pdfReader()
	reader.Limits.MemoryBytes = 32 << 20
	text, _, err := reader.Text(t.Context(), file.open(), nil)
	must(t, err)
	equal(
		t,
		text,
		"--- Page 1 of 3 ---\nOne\n\n"+`[Reading "a.pdf" stopped at page 2: the limit of 32 MiB of memory was reached. `+
			`Not read: pages 2-3. Go on with { pages: '3' }]`,
	)

	reader = pdfReader()
	reader.Limits.Time = 50 * time.Millisecond
	_, _, err = reader.Screenshot(t.Context(), file.open(), 2)
	equal(t, api.HasCode(err, api.Timeout), true)
	contains(t, fmt.Sprint(err), "the limit of 0.05 s for one call was reached")
}
