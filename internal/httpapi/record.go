package httpapi

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/files"
	"wheelhouse/internal/trace/export"
)

// This file has the routes that read a session's record and its files, whether or not it is open.

// stallTimeout is how long a reader of a download may take for one part of it.
const stallTimeout = time.Minute

func (a *handlers) recordRoutes() []Route {
	closedQuery := map[string]string{
		"search": "text in the name, the title or the address",
		"skip":   "how many to leave out",
	}
	stepsQuery := map[string]string{
		"before":   "give only steps with a lower id",
		"limit":    "the most to give, up to 1000",
		"call":     "give the call with this id, whole, and its actions",
		"search":   "give only steps with this text",
		"failures": "with true, give only steps that failed",
		"cursor":   "that of the last reply, to wait up to 10 s for a change",
	}
	exportQuery := map[string]string{"format": "script, test, zip or html", "all": "with true, repeat every opening"}
	return []Route{
		get("listClosedSessions", "/api/app/closed", "List the sessions that have closed",
			closedQuery, api.ClosedPage{}, jsonHandler(a, maxBodyBytes, closed)),
		get("listSteps", Session+"/steps", "Get a page of the record",
			stepsQuery, api.StepPage{}, jsonHandler(a, maxBodyBytes, steps)),
		{
			ID: "deleteRecord", Method: "DELETE", Path: Session + "/steps", Summary: "Delete the record",
			Reply: Done{}, Handler: jsonHandler(a, maxBodyBytes, removeRecord),
		},
		get("exportRecord", Session+"/export", "Download the record",
			exportQuery, Bytes("*/*"), a.download(sendExport)),
		get("listFiles", Session+"/files", "List the downloads and outputs",
			nil, api.FileList{}, jsonHandler(a, maxBodyBytes, listFiles)),
		get("downloadFile", Session+"/files/{fileId}", "Download one of those",
			nil, Bytes("*/*"), a.download(sendFile)),
	}
}

// numbers reads query parameters that are whole numbers. Each is zero if it is missing.
func (r controlRequest) numbers(into map[string]*int64) error {
	for name, number := range into {
		text := r.URL.Query().Get(name)
		parsed, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
		if err != nil || parsed < 0 {
			return api.Errorf(api.InvalidArgument, "%s must be a whole number, not %.40q", name, text)
		}
		*number = parsed
	}
	return nil
}

func closed(r controlRequest) (api.ClosedPage, error) {
	var skip int64
	if err := r.numbers(map[string]*int64{"skip": &skip}); err != nil {
		return api.ClosedPage{}, err
	}
	return r.operator.Closed(r.Context(), api.ClosedQuery{Search: r.URL.Query().Get("search"), Skip: int(skip)})
}

func steps(r controlRequest) (api.StepPage, error) {
	query := api.StepQuery{Search: r.URL.Query().Get("search"), OnlyFailures: r.URL.Query().Get("failures") == "true"}
	var limit int64
	err := r.numbers(
		map[string]*int64{"before": &query.Before, "limit": &limit, "call": &query.Call, "cursor": &query.Cursor},
	)
	if err != nil {
		return api.StepPage{}, err
	}
	query.Limit = int(limit)
	return r.operator.Steps(r.Context(), r.ref, query)
}

func removeRecord(r controlRequest) (Done, error) {
	return Done{true}, r.operator.RemoveRecord(r.Context(), r.ref)
}

func listFiles(r controlRequest) (api.FileList, error) { return r.operator.Files(r.Context(), r.ref) }

// SetAttachment makes a response a download. Its content came from the web, so a browser must never render
// or run it in the panel's origin.
func SetAttachment(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// An attachmentWriter sends its headers with the first bytes. Until then the reply can still be an error.
type attachmentWriter struct {
	http.ResponseWriter
	name       string
	hasStarted bool
}

func (w *attachmentWriter) Write(data []byte) (int, error) {
	if !w.hasStarted {
		w.hasStarted = true
		SetAttachment(w, files.SafeName(w.name))
	}
	controller := http.NewResponseController(w.ResponseWriter)
	_ = controller.SetWriteDeadline(time.Now().Add(stallTimeout)) // a test's writer has no deadline
	return w.ResponseWriter.Write(data)
}

func (a *handlers) download(send func(*attachmentWriter, controlRequest) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		attachment := &attachmentWriter{ResponseWriter: w}
		request, err := a.parse(w, r, maxBodyBytes)
		if err == nil {
			err = send(attachment, request)
		}
		if err != nil && attachment.hasStarted {
			panic(http.ErrAbortHandler) // the connection breaks, so that nobody takes a part for the whole
		}
		if err != nil {
			Fail(w, err)
		}
	}
}

func sendExport(w *attachmentWriter, r controlRequest) error {
	format, err := export.FormatNamed(r.URL.Query().Get("format"))
	if err != nil {
		return err
	}
	record, err := export.Read(r.Context(), r.operator, r.ref, 0)
	if err != nil {
		return err
	}
	record.AllOpenings = r.URL.Query().Get("all") == "true"
	w.name = r.ref.Session + format.Suffix
	return format.Write(r.Context(), w, record)
}

func sendFile(w *attachmentWriter, r controlRequest) error {
	list, err := r.operator.Files(r.Context(), r.ref)
	i := slices.IndexFunc(list.Files, func(file api.SessionFile) bool { return file.ID == r.PathValue("fileId") })
	if err != nil || i < 0 {
		return cmp.Or(err, error(api.ErrNoSuchFile))
	}
	w.name = path.Base(list.Files[i].Name)
	for offset := int64(0); ; offset += api.FileChunkBytes {
		chunk, err := r.operator.FileChunk(r.Context(), r.ref, list.Files[i].ID, offset)
		if err == nil {
			_, err = w.Write(chunk)
		}
		if err != nil || len(chunk) < api.FileChunkBytes {
			return err
		}
	}
}
