package prose

// Outline is a document without pictures.
type Outline struct {
	Title    Phrase
	Sections []Section
}

// Section is paragraphs and then a list. One that has neither is left out.
type Section struct {
	Title      string
	Paragraphs []Phrase
	Items      []Item
	// Layout names the template that draws the section in HTML, if the plain one will not do.
	Layout string
}

// Item is an entry of a list.
type Item struct {
	Text    Phrase
	Details []Phrase
	// Command shows more. It is never wrapped, so that it can be pasted.
	Command string
	// Anchor is the id of the place in the document that has more, for the formats that can link.
	Anchor string
	// Link is the address of its page in the explorer, for a message.
	Link string
	// Terms are what a page's filters find the item by, one to a line.
	Terms string
}

// Items makes a list of phrases.
func Items(phrases []Phrase) []Item {
	items := make([]Item, len(phrases))
	for i, phrase := range phrases {
		items[i].Text = phrase
	}
	return items
}

// Empty reports whether the section has nothing under its title.
func (s Section) Empty() bool { return len(s.Paragraphs)+len(s.Items) == 0 }
