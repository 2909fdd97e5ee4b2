package service

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"strconv"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/files"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/httpapi"
)

const (
	attachments = "/api/app/attachments"
	anyBytes    = httpapi.Bytes("*/*")
)

type attachmentList struct {
	Attachments []state.File `json:"attachments"`
}

// attachmentRoutes returns the routes of a fleet's store of files.
func attachmentRoutes() []route {
	const one = attachments + "/{fileId...}"
	return []route{
		{agentsAndPeople, httpapi.Route{
			ID: "uploadAttachment", Method: "POST", Path: attachments, Summary: "Upload an attachment",
			Query: map[string]string{"name": "the file's name"},
			Body:  anyBytes, Reply: state.File{}, Handler: withFileMemory(bodySize, upload),
		}},
		{agentsAndPeople, httpapi.Route{
			ID: "listAttachments", Method: "GET", Path: attachments, Summary: "List the attachments",
			Reply: attachmentList{}, Handler: listAttachments,
		}},
		{agentsAndPeople, httpapi.Route{
			ID: "downloadAttachment", Method: "GET", Path: one, Summary: "Download an attachment",
			Reply: anyBytes, Handler: withFileMemory(attachmentSize, download),
		}},
		{agentsAndPeople, httpapi.Route{
			ID: "deleteAttachment", Method: "DELETE", Path: one, Summary: "Delete an attachment",
			Reply: httpapi.Done{}, Handler: deleteAttachment,
		}},
	}
}

func listAttachments(w http.ResponseWriter, r *http.Request) {
	reply(w, attachmentList{principalOf(r).Attachments()}, nil)
}

func deleteAttachment(w http.ResponseWriter, r *http.Request) {
	reply(w, httpapi.Done{OK: true}, principalOf(r).Delete(r.Context(), r.PathValue("fileId")))
}

// withFileMemory reserves server memory for a file of that size while next handles the request.
func withFileMemory(size func(*http.Request) int64, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		release, err := principalOf(r).ReserveFileMemory(size(r))
		if err != nil {
			httpapi.Fail(w, err)
			return
		}
		defer release()
		next(w, r)
	}
}

func maxFileSize(r *http.Request) int64 { return principalOf(r).MaxFileBytes() }

func bodySize(r *http.Request) int64 {
	if r.ContentLength < 0 {
		return maxFileSize(r)
	}
	return min(r.ContentLength, maxFileSize(r))
}

func attachmentSize(r *http.Request) int64 {
	// Download reports the error.
	size, _ := principalOf(r).AttachmentSize(r.Context(), r.PathValue("fileId"))
	return size
}

func upload(w http.ResponseWriter, r *http.Request) {
	var file state.File
	data, err := httpapi.ReadBytes(w, r, principalOf(r).MaxFileBytes())
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		err = api.Errorf(
			api.InvalidArgument,
			"the body must be the file's own bytes, and not a form. Give its name as ?name=",
		)
	}
	if err == nil {
		file, err = principalOf(r).Upload(r.Context(), cmp.Or(r.URL.Query().Get("name"), "file"), data)
	}
	reply(w, file, err)
}

func download(w http.ResponseWriter, r *http.Request) {
	attachment, err := principalOf(r).Download(r.Context(), r.PathValue("fileId"))
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	sendFile(w, attachment.Name, attachment.Data)
}

func (c calls) downloadFromSession(w http.ResponseWriter, r *http.Request) {
	release, err := c.host.reserveFileMemory(r)
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	defer release()
	wanted, ref := r.URL.Query().Get("path"), api.Ref{Session: r.PathValue("id")}
	data, err := api.OperatorOf(c.host.serviceFor(r)).File(r.Context(), ref, wanted, c.host.isPerson(r))
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	sendFile(w, files.SafeName(path.Base(wanted)), data)
}

func sendFile(w http.ResponseWriter, name string, data []byte) {
	// The deadline bounds how long a slow reader keeps the file's memory reserved.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	httpapi.SetAttachment(w, name)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data) // the caller may have gone
}
