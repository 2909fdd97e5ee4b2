package atspi

import (
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// This file gathers the text of an element and of all that is inside it.

// maxTextNodes bounds the elements that one text is gathered from.
const maxTextNodes = 20_000

// A gatherer joins the text of an element and of those inside it.
type gatherer struct {
	strings.Builder
	nodes int
	began time.Time
}

func (g *gatherer) isFull() bool {
	return g.nodes > maxTextNodes || g.Len() > 4*link.MaxTextChars || time.Since(g.began) > walkTimeout
}

func (g *gatherer) endLine() {
	if g.Len() > 0 && !strings.HasSuffix(g.String(), "\n") {
		g.WriteByte('\n')
	}
}

func (g *gatherer) add(o object, depth int) error {
	g.nodes++
	if g.isFull() || depth > maxDepth || o.hasRole("password text") {
		return nil
	}
	t, err := o.readText(link.MaxTextChars + 1)
	switch {
	case errors.Is(err, errNoAnswer):
		return err
	case err != nil:
		return g.addChildren(o, depth)
	}
	for i, piece := range strings.Split(t.withPlaceholders(), string(objectPlaceholder)) {
		if i > 0 && o.app.toolkit.isBrowser() {
			if err := g.addEmbedded(o, i-1, depth); err != nil {
				return err
			}
		}
		g.WriteString(piece)
	}
	return nil
}

// addEmbedded adds the child that a page's text has a placeholder for.
func (g *gatherer) addEmbedded(parent object, index, depth int) error {
	child, err := parent.related("Hypertext.GetLink", int32(index))
	if err == nil {
		child, err = child.related("Hyperlink.GetObject", int32(0))
	}
	if err != nil {
		return nil // it has just gone
	}
	if child.hasRole("link", "static") {
		return g.add(child, depth+1)
	}
	g.endLine()
	defer g.endLine()
	return g.add(child, depth+1)
}

func (g *gatherer) addChildren(o object, depth int) error {
	var count int32
	_ = o.get("Accessible", "ChildCount", &count) // on failure, it has none
	if count == 0 {
		g.WriteString(o.name())
	}
	for i := int32(0); i < count && !g.isFull(); i++ {
		child, err := o.related("Accessible.GetChildAtIndex", i)
		if err == nil {
			g.endLine()
			err = g.add(child, depth+1)
		}
		if errors.Is(err, errNoAnswer) {
			return err
		}
	}
	return nil
}

// addParagraphs adds a Writer document. Its children are only the paragraphs in view, but each
// names the one before it and the one after it.
func (g *gatherer) addParagraphs(document object) error {
	paragraph, found := document.first("paragraph")
	if !found {
		paragraph, found = document.first("heading")
	}
	if !found {
		return api.Errorf(
			api.ElementUnavailable,
			"none of the document's text is in view. Scroll to some, and try again",
		)
	}
	for !g.isFull() {
		before, err := paragraph.relation(flowsFrom)
		if errors.Is(err, errNoRelation) {
			break
		} else if err != nil {
			return err
		}
		paragraph = before
		g.nodes++
	}

	g.nodes = 0
	var err error
	for err == nil && !g.isFull() {
		if err = g.add(paragraph, 0); err == nil {
			g.WriteByte('\n')
			paragraph, err = paragraph.relation(flowsTo)
		}
	}
	if errors.Is(err, errNoRelation) {
		return nil
	}
	return err
}

// wholeText returns all the text of an element and of those inside it, in view or not.
func (o object) wholeText(role string) (whole string, err error) {
	g := &gatherer{began: time.Now()}
	if role == "document text" {
		err = g.addParagraphs(o)
	} else {
		err = g.add(o, 0)
	}
	if err == nil && (g.isFull() || utf8.RuneCountInString(g.String()) > link.MaxTextChars) {
		err = api.Errorf(
			api.LimitExceeded,
			"that text has over %d characters or %d parts, or took over %s to read. "+
				"Read an element inside it, or save it and read the file",
			link.MaxTextChars, maxTextNodes, walkTimeout,
		)
	}
	if role == "terminal" {
		return strings.TrimRight(g.String(), "\n"), err
	}
	return g.String(), err
}
