package test

// This file writes the PDFs that the tests read.

import (
	"bytes"
	"crypto/md5"
	"crypto/rc4"
	"fmt"
	"strings"
)

// A pdfPage is the content of one page, and more entries for its dictionary.
type pdfPage struct{ content, entries string }

// A pdfFile has Letter pages, on which the font /F is Helvetica.
type pdfFile struct {
	pages []pdfPage
	// catalog has more entries for the document's catalog. objects are numbered from 4.
	catalog string
	objects []string
	// password, if set, encrypts the file with 40-bit RC4.
	password string
}

func textPage(text string) pdfPage {
	return pdfPage{content: fmt.Sprintf("BT /F 18 Tf 50 700 Td (%s) Tj ET", text)}
}

// scanContent fills a page with an image of two by two pixels.
const scanContent = "q 612 0 0 792 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID 00ffff00> EI Q "

func (f pdfFile) String() string {
	key, trailer := f.encryption()
	objects := append(
		[]string{
			"<</Type/Catalog/Pages 2 0 R" + f.catalog + ">>",
			"",
			"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
		},
		f.objects...)
	var kids []string
	for _, page := range f.pages {
		number := len(objects) + 1
		kids = append(kids, fmt.Sprint(number, " 0 R"))
		content := []byte(page.content)
		if key != nil {
			objectKey := md5.Sum(append(bytes.Clone(key), byte(number+1), 0, 0, 0, 0))
			content = rc4Of(objectKey[:10], content)
		}
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R%s>>", number+1, page.entries),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Count %d/Kids[%s]>>",
		len(kids), strings.Join(kids, " "))

	var file, table strings.Builder
	file.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&table, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf(
		"%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[2]d/Root 1 0 R%[4]s>>\nstartxref\n%[5]d\n%%%%EOF\n",
		&file,
		len(objects)+1,
		&table,
		trailer,
		file.Len(),
	)
}

// encryption returns the file's key and its trailer's entries, by algorithms 2 and 4 of
// ISO 32000-1, 7.6.3.
func (f pdfFile) encryption() (key []byte, entries string) {
	if f.password == "" {
		return nil, ""
	}
	const padding = "\x28\xbf\x4e\x5e\x4e\x75\x8a\x41\x64\x00\x4e\x56\xff\xfa\x01\x08" +
		"\x2e\x2e\x00\xb6\xd0\x68\x3e\x80\x2f\x0c\xa9\xfe\x64\x53\x69\x7a"
	const permissions, id = "\xfc\xff\xff\xff", "0123456789abcdef"
	owner := strings.Repeat("o", 32)
	sum := md5.Sum([]byte((f.password + padding)[:32] + owner + permissions + id))
	key = sum[:5]
	return key, fmt.Sprintf(
		"/ID[(%s)(%[1]s)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U<%x>>>",
		id,
		owner,
		rc4Of(key, []byte(padding)),
	)
}

func rc4Of(key, data []byte) []byte {
	cipher, _ := rc4.NewCipher(key) // every key here has a valid length
	out := make([]byte, len(data))
	cipher.XORKeyStream(out, data)
	return out
}
