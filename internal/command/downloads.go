package command

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/policy"
)

// This file has the commands that bring a file from a page to the session's files.

// DownloadMediaParams are those of DownloadMedia.
type DownloadMediaParams struct {
	Query browser.Query `json:"query"`
	// At, if set, chooses the element in place of Query.
	At *browser.Point `json:"at"`
}

// DownloadMedia downloads what an element links to or shows, and returns the file's path.
var DownloadMedia = define(Spec{Name: "downloadMedia", Scope: TabScope, Effect: Input, Needs: policy.Downloads},
	func(r *Request, p DownloadMediaParams) (string, error) {
		return pathOf(r.Tab.DownloadMedia(r.Ctx, p.Query, p.At))
	})

// AwaitDownloadParams are those of AwaitDownload.
type AwaitDownloadParams struct {
	ID string `json:"id"`
	// Cancel stops the download first.
	Cancel bool `json:"cancel"`
}

// AwaitDownload returns a download once it has ended, whether or not it failed.
var AwaitDownload = define(Spec{Name: "download.await", Scope: BrowserScope},
	func(r *Request, p AwaitDownloadParams) (browser.Download, error) {
		if p.Cancel {
			r.Browser.CancelDownload(p.ID)
		}
		return r.Browser.AwaitDownload(r.Ctx, p.ID, nil)
	})

// DownloadPathParams are those of DownloadPath.
type DownloadPathParams struct {
	ID      string          `json:"id"`
	Timeout browser.Timeout `json:"timeout"`
	// SaveAs, if set, is where to copy the file to.
	SaveAs string `json:"saveAs"`
}

// DownloadPath waits for a download, and returns the path of its file.
var DownloadPath = define(Spec{Name: "download.path", Scope: BrowserScope},
	func(r *Request, p DownloadPathParams) (string, error) {
		path, err := pathOf(r.Browser.AwaitDownload(r.Ctx, p.ID, p.Timeout))
		if err != nil || p.SaveAs == "" {
			return path, err
		}
		return r.CopyFile(path, p.SaveAs, r.MaxFileBytes)
	})

func pathOf(download browser.Download, err error) (string, error) {
	if err == nil && download.Failure != "" {
		err = api.Errorf(api.ExecutionError, "the download failed: %s", download.Failure)
	}
	return download.Path, err
}

// CopyFile copies one of the session's files, of at most maxBytes, and returns the copy's whole path.
func (r *Request) CopyFile(from, to string, maxBytes int64) (string, error) {
	source, err := r.Files.Open(from, maxBytes)
	if err != nil {
		return "", err
	}
	defer source.Close()
	return r.Files.SaveFrom(r.Ctx, to, source)
}

// PDFParams are those of PrintPDF.
type PDFParams struct {
	Print browser.PDFOptions `json:"print"`
	// Path, if set, is where to save the PDF too.
	Path string `json:"path"`
}

// PrintPDF prints the tab.
var PrintPDF = define(Spec{Name: "pdf", Scope: TabScope, LargeReply: true},
	func(r *Request, p PDFParams) (Bytes, error) {
		hasTemplate := p.Print.HeaderTemplate != "" || p.Print.FooterTemplate != ""
		if hasTemplate && r.IsManaged { // a template is HTML, which can hold script
			return nil, api.Errorf(api.CapabilityUnsupported,
				"a PDF can have no headerTemplate or footerTemplate under the managed policy")
		}
		data, err := r.Tab.PDF(r.Ctx, p.Print)
		if err == nil && p.Path != "" {
			_, err = r.Files.Save(p.Path, data)
		}
		return data, err
	})
