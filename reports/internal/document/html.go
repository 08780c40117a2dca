package document

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/spell"
)

//go:embed page
var shared embed.FS

// Frame is what surrounds the body of either page.
type Frame struct {
	Title  string
	Style  template.CSS
	Script template.JS
}

// NewFrame puts the shared style before a page's own.
func NewFrame(title, style, script string) Frame {
	// A browser drops carriage returns before it hashes a script, and a checkout may add them.
	return Frame{title, template.CSS(BaseStyle() + style), template.JS(strings.ReplaceAll(script, "\r", ""))}
}

// BaseStyle is what all pages share.
func BaseStyle() string { return Inline(shared, "base.css") }

// Inline is a file from the folder page of assets.
func Inline(assets fs.FS, name string) string {
	content, err := fs.ReadFile(assets, "page/"+name)
	if err != nil {
		panic(err) // the name is misspelt in the source
	}
	return string(content)
}

// Policy forbids the page any request, and any script but its own.
func (f Frame) Policy() string {
	sum := sha256.Sum256([]byte(f.Script))
	return "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src 'unsafe-inline'; " +
		"script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Palette gives writers' names their colours, as base.css numbers them.
type Palette map[string]int

// Class is empty for a name that has no colour.
func (p Palette) Class(name string) string {
	if colour, known := p[name]; known {
		return "c" + strconv.Itoa(colour)
	}
	return ""
}

// WritePage fills the first of some templates from the folder page of assets. It may use the others, and those of parts.html.
func WritePage[Page any](w io.Writer, assets fs.FS, colours Palette, page Page, files ...string) error {
	funcs := template.FuncMap{"colour": colours.Class, "sanitize": spell.Sanitize}
	parsed := template.Must(template.New(files[0]).Funcs(funcs).ParseFS(shared, "page/parts.html"))
	for _, file := range files {
		parsed = template.Must(parsed.ParseFS(assets, "page/"+file))
	}
	return parsed.Execute(w, page)
}
