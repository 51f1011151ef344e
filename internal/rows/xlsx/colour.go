package xlsx

import "strings"

type colour struct {
	RGB     string  `xml:"rgb,attr"`
	Theme   string  `xml:"theme,attr"`
	Indexed string  `xml:"indexed,attr"`
	Tint    float64 `xml:"tint,attr"`
}

var white = colour{RGB: "FFFFFF"}

// plain makes colours equal that are written differently.
func (c colour) plain() colour {
	if c.Tint == 0 && (c.Theme == "0" || c.Indexed == "9") {
		return white
	}
	c.RGB = strings.ToUpper(c.RGB[max(len(c.RGB)-6, 0):]) // Excel ignores the opacity
	return c
}

type fill struct {
	Pattern *struct {
		Type   string `xml:"patternType,attr"`
		Colour colour `xml:"fgColor"`
	} `xml:"patternFill"`
}

// hides reports whether text in a font has the fill's own colour.
func (f fill) hides(text *font) bool {
	if text == nil || text.Colour == (colour{}) || f.Pattern == nil {
		return false
	} else if f.Pattern.Type == "solid" {
		return text.Colour.plain() == f.Pattern.Colour.plain()
	}
	return (f.Pattern.Type == "" || f.Pattern.Type == "none") && text.Colour.plain() == white
}
