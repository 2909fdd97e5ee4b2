package jsapi

import (
	"cmp"
	"encoding/json"
	"image"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/page"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
	"wheelhouse/internal/jsapi/manifest"
	"wheelhouse/internal/result"
	"wheelhouse/internal/video"
)

// maxUploadFiles bounds the files of one upload, all of which are open until it ends.
const maxUploadFiles = 10_000

type transferParams struct {
	Query                                 browser.Query
	Shot                                  browser.Shot
	Outline                               []browser.Box
	Print                                 page.PrintToPDFParams
	Files                                 []upload
	At                                    *browser.Point
	Timeout                               browser.Timeout
	Options                               json.RawMessage
	ID, Path, SaveAs, Chooser, OutputPath string
	Cancel                                bool
}

// An upload is a path to read, or a file's contents.
type upload struct {
	browser.File
	Path string `json:"path"`
}

// transferMethods serve what moves bytes between the browser and the files of a cell.
func transferMethods() map[string]method {
	type params = transferParams
	return map[string]method{
		"screenshot": handle(toTab, screenshot).inBulk(),
		"pdf": handle(toTab, func(r *request, p params) (any, error) {
			if p.Print.HeaderTemplate+p.Print.FooterTemplate != "" &&
				r.Managed { // they are HTML, which can hold script
				return nil, api.Errorf(
					api.CapabilityUnsupported,
					"a PDF can have no headerTemplate or footerTemplate under the managed policy",
				)
			}
			data, err := r.tab.PDF(r.ctx, p.Print)
			return r.alsoSaved(data, p.Path, err)
		}).inBulk(),
		"upload":  handle(toInput, uploadFiles),
		"chooser": handle(toTab, func(r *request, _ none) (any, error) { return r.tab.Chooser(), nil }),
		"downloadMedia": handle(toInput, func(r *request, p params) (any, error) {
			return pathOf(r.tab.DownloadMedia(r.ctx, p.Query, p.At))
		}).needing(manifest.Downloads),
		"download.await": handle(toBrowser, func(r *request, p params) (any, error) {
			return r.Browser.AwaitDownload(r.ctx, p.ID, p.Cancel, nil)
		}),
		"download.path": handle(toBrowser, func(r *request, p params) (any, error) {
			file, err := pathOf(r.Browser.AwaitDownload(r.ctx, p.ID, false, p.Timeout))
			if err != nil || p.SaveAs == "" {
				return file, err
			}
			return r.copy(file, p.SaveAs, r.MaxFileBytes)
		}),
		"recording.start": handle(toPage, func(r *request, p params) (any, error) {
			script, err := video.ParseScript(p.Options)
			if err != nil {
				return nil, api.Errorf(api.InvalidArgument, "nothing is being recorded: %v", err)
			}
			return r.tab.Record(script)
		}),
		"recording.cancel": handle(
			toBrowser,
			func(r *request, p params) (any, error) { return r.Browser.Recording(r.ctx, p.ID, true) },
		),
		"recording.status": handle(toBrowser, recordingStatus),
	}
}

func screenshot(r *request, p transferParams) (any, error) {
	data, err := r.tab.Screenshot(r.ctx, p.Shot)
	if err == nil && p.Outline == nil {
		r.draft.Screenshot(data)
	} else if err == nil {
		var rectangles []image.Rectangle
		for _, box := range p.Outline[:min(len(p.Outline), 100)] {
			rectangles = append(
				rectangles,
				image.Rect(int(box.X), int(box.Y), int(box.X+box.Width), int(box.Y+box.Height)),
			)
		}
		data, err = result.Outline(data, rectangles)
	}
	return r.alsoSaved(data, p.Path, err)
}

// alsoSaved returns bytes to the cell, after saving them if it named a path.
func (r *request) alsoSaved(data []byte, path string, err error) (any, error) {
	if err == nil && path != "" {
		_, err = r.Files.Save(path, data)
	}
	return blob(data), err
}

func (r *request) copy(from, to string, limit int64) (string, error) {
	source, err := r.Files.Open(from, limit)
	if err != nil {
		return "", err
	}
	defer source.Close()
	return r.Files.SaveFrom(r.ctx, to, source)
}

func pathOf(d browser.Download, err error) (string, error) {
	if err == nil && d.Failure != "" {
		err = api.Errorf(api.ExecutionError, "the download failed: %s", d.Failure)
	}
	return d.Path, err
}

func uploadFiles(r *request, p transferParams) (any, error) {
	uploads, leftOut, err := r.expandFolder(p.Files)
	if err != nil {
		return nil, err
	}
	if len(uploads) > maxUploadFiles {
		return nil, api.Errorf(
			api.InvalidArgument,
			"nothing was uploaded: one call takes at most %d files",
			maxUploadFiles,
		)
	}
	tooLarge := api.Errorf(api.InvalidArgument,
		"nothing was uploaded: the files are over the limit of %d bytes (maxFileBytes in config.json)", r.MaxFileBytes)
	var given []browser.File
	room := r.MaxFileBytes
	for _, u := range uploads {
		size := int64(len(u.Data))
		if u.Path != "" {
			source, err := r.Files.Open(u.Path, r.MaxFileBytes)
			if api.HasCode(err, "EFBIG") {
				return nil, tooLarge
			}
			if err != nil {
				return nil, err
			}
			defer source.Close()
			u.Name, u.Content = filepath.Base(u.Path), source.Content()
			size = u.Content.Size()
		}
		room -= size
		if room < 0 {
			return nil, tooLarge
		}
		u.MimeType = cmp.Or(u.MimeType, files.TypeOf(u.Name))
		given = append(given, u.File)
	}
	if p.Chooser != "" {
		err = r.tab.Choose(r.ctx, p.Chooser, given)
	} else {
		err = r.tab.SetFiles(r.ctx, p.Query, given)
	}
	if err == nil && leftOut != "" {
		r.Browser.Notify(leftOut)
	}
	return nil, err
}

func recordingStatus(r *request, p transferParams) (any, error) {
	odd := func(segment string) bool { return segment == "" || segment == "." || segment == ".." }
	to := p.OutputPath
	if to != "" &&
		(len(to) > 2000 || path.Ext(to) != ".webm" || !filepath.IsLocal(to) || slices.ContainsFunc(strings.Split(to, "/"), odd)) {
		return nil, api.Errorf(
			api.InvalidArgument,
			"outputPath must be a relative path that ends in .webm, with no empty, . or .. part",
		)
	}
	job, err := r.Browser.Recording(r.ctx, p.ID, false)
	if err == nil && job.Artifact != nil && p.OutputPath != "" {
		job.Artifact = new(*job.Artifact)
		job.Artifact.Path, err = r.copy(job.Artifact.Path, p.OutputPath, 2*video.MaxBytes)
	}
	return job, err
}
