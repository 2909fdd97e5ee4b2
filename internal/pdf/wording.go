package pdf

import (
	"fmt"
	"strings"

	"wheelhouse/internal/api"
)

// pageOverheadBytes is about what a page's heading and remark add to its text.
const pageOverheadBytes = 100

// remarks has the text for each Remark, in the order of their notices. Each text follows "this
// page" or a list of pages. If seeScreenshot is set, the notice advises a screenshot.
var remarks = []struct {
	remark        Remark
	words         string
	seeScreenshot bool
}{
	{Unreadable, "damaged, and not readable", false},
	{NoText, "no text, only images or drawings, as in a scan", true},
	{MostlyImage, "mostly an image, whose text is not given", true},
	{Unmapped, "text that may be wrong, since its fonts do not name their characters", true},
	{Truncated, "text cut after 1,000,000 characters", false},
	{Blank, "blank, or too damaged to show anything", false},
}

// text joins the pages that were read, with a line in brackets for whatever is missing.
func (j *job) text() string {
	var parts []string
	for _, caveat := range j.documentCaveats() {
		parts = append(parts, "[This PDF "+caveat+"]")
	}
	for _, page := range j.pages {
		lines := []string{fmt.Sprintf("--- Page %d of %d ---", page.Number, j.document.PageCount)}
		for _, r := range remarks {
			if r.remark == page.Remark {
				lines = append(lines, "[This page: "+r.words+"]")
			}
		}
		if len(page.data) > 0 {
			lines = append(lines, string(page.data))
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	if len(j.unread) > 0 {
		parts = append(parts, "["+j.unreadNotice()+"]")
	}
	return strings.Join(parts, "\n\n")
}

// notices says, for the whole call, what the result lacks.
func (j *job) notices() (notices []string) {
	for _, caveat := range j.documentCaveats() {
		notices = append(notices, fmt.Sprintf("%q %s.", j.name, caveat))
	}
	for _, r := range remarks {
		var pages Ranges
		for _, page := range j.pages {
			if page.Remark == r.remark {
				pages = pages.with(Range{page.Number, page.Number})
			}
		}
		// Blank pages are common in an undamaged file.
		if len(pages) == 0 || r.remark == Blank && !j.document.Repaired {
			continue
		}
		notice := fmt.Sprintf("%q, %s: %s.", j.name, describePages(pages), r.words)
		if r.seeScreenshot {
			notice += fmt.Sprintf(
				" Look with await agent.pdf.screenshot(%q, %d)", j.name, pages[0].First,
			)
		}
		notices = append(notices, notice)
	}
	if len(j.unread) > 0 {
		notices = append(notices, j.unreadNotice())
	}
	return notices
}

// documentCaveats returns phrases that follow the file's name.
func (j *job) documentCaveats() (caveats []string) {
	if j.document.Repaired {
		caveats = append(caveats, "is damaged, and was repaired to be read, so parts may be missing")
	}
	if j.document.XFA {
		caveats = append(caveats, "is an XFA form, whose real content only Adobe's reader shows")
	}
	if j.document.Attachments > 0 && !j.request.Render {
		caveats = append(
			caveats,
			fmt.Sprintf("has attached files (%d), which are not read", j.document.Attachments),
		)
	}
	return caveats
}

func describePages(pages Ranges) string {
	const most = 12
	switch {
	case len(pages) > most:
		return fmt.Sprintf("pages %s and others", pages[:most])
	case len(pages) == 1 && pages[0].First == pages[0].Last:
		return "page " + pages.String()
	}
	return "pages " + pages.String()
}

// unreadNotice explains a call that ended after some of its pages.
func (j *job) unreadNotice() string {
	rest := j.unread
	// The next call would stop at the same page again.
	if j.fault.Kind != OutOfTime && j.fault.Kind != TooMuchText {
		rest = j.afterFailedPage()
	}
	notice := fmt.Sprintf("Reading %q stopped at page %d: %s. Not read: %s.",
		j.name, j.unread[0].First, j.cause(), describePages(j.unread))
	if len(rest) > 0 {
		notice += fmt.Sprintf(" Go on with { pages: '%s' }", rest)
	}
	return notice
}

func (j *job) afterFailedPage() Ranges { return j.unread.between(j.unread[0].First+1, toTheEnd) }

// cause describes a fault that can happen at any stage.
func (j *job) cause() string {
	switch j.fault.Kind {
	case OutOfTime:
		return fmt.Sprintf("the limit of %g s for one call was reached", j.limits.Time.Seconds())
	case OutOfMemory:
		return fmt.Sprintf("the limit of %d MiB of memory was reached", j.limits.MemoryBytes>>20)
	case TooMuchText:
		return fmt.Sprintf(
			"the limit of %.3g MiB of text for one call was reached",
			float64(j.limits.TextBytes)/(1<<20),
		)
	}
	return fmt.Sprintf("the PDF reader failed (%.200s)", j.fault.Detail)
}

// failure explains a call that gave no page at all.
func (j *job) failure() error {
	if j.fault == nil {
		return j.missingPage()
	}
	if !j.ready {
		return api.Errorf(
			api.ExecutionError,
			"%q was not read, because the PDF reader did not start: %.300s. Try again",
			j.name,
			j.fault.Detail,
		)
	}
	code := api.FileInvalid
	switch j.fault.Kind {
	case Damaged:
		return api.Errorf(
			code, "%q is damaged or incomplete, and cannot be opened. Get the file again", j.name,
		)
	case UnknownEncryption:
		return api.Errorf(code, "%q is encrypted with a certificate or a rights-management scheme, which cannot be "+
			"opened here. Ask the user for a copy without that", j.name)
	case WrongPassword:
		if j.request.Password != "" {
			return api.Errorf(
				code,
				"%q is encrypted, and that password does not open it. Ask the user for the right one",
				j.name,
			)
		}
		return api.Errorf(
			code,
			"%q is encrypted, and needs a password. If the user gave you one, pass { password }",
			j.name,
		)
	case OutOfTime:
		code = api.Timeout
	case OutOfMemory:
		code = api.MemoryLimit
	}
	if j.document == nil {
		return api.Errorf(
			code,
			"%q could not be opened: %s. It may be damaged: get the file again",
			j.name,
			j.cause(),
		)
	}
	advice := "Try its other pages"
	if j.request.Render {
		advice = "Try agent.pdf.text() on it"
	} else if rest := j.afterFailedPage(); len(rest) > 0 {
		advice = fmt.Sprintf("Go on with { pages: '%s' }", rest)
	}
	return api.Errorf(code, "page %d of %q could not be read: %s. The page is too complex, or damaged. %s",
		j.unread[0].First, j.name, j.cause(), advice)
}

func (j *job) missingPage() error {
	count := j.document.PageCount
	if count < 1 {
		return api.Errorf(
			api.FileInvalid, "%q has no pages. It may be damaged: get the file again", j.name,
		)
	}
	return api.Errorf(api.InvalidArgument, "%q has no page %d. It has only %s",
		j.name, j.request.Pages.firstMissing(count), describePages(Ranges{{1, count}}))
}
