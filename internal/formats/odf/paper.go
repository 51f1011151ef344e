package odf

import (
	"cmp"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"
)

// canvas is what lies behind the shapes of a slide.
type canvas struct {
	colour  string // "" if it is not one plain colour
	painted []image.Rectangle
}

// maxPainted is how many shapes of a slide are told apart, so that the time stays in step with the size.
const maxPainted = 1000

func (r *reader) canvasOf(page, master *element) (c canvas) {
	c.colour = "#ffffff"
	for _, e := range []*element{master, page} {
		if colour, filled := r.fill("drawing-page", e.Attr("style-name"), "drawing-page"); filled {
			c.colour = colour
		}
		for _, shape := range e.Elements() {
			if _, clear := r.filling(shape); !clear && slices.Contains(shapeNames, shape.Name) {
				c.painted = append(c.painted, frameOf(shape))
			}
		}
	}
	if len(c.painted) > maxPainted {
		return canvas{}
	}
	return c
}

// fill reports whether a style fills its area, and with which colour, if that is plain.
func (r *reader) fill(family, name, kind string) (colour string, filled bool) {
	get := func(attribute string) string { return r.property(family, name, kind, attribute) }
	if get("fill") == "solid" && cmp.Or(get("opacity"), "100%") == "100%" && get("opacity-name") == "" {
		colour = get("fill-color")
	}
	return colour, cmp.Or(get("fill"), "none") != "none"
}

// filling returns a shape's own plain colour, or else whether what is behind it shows through.
func (r *reader) filling(shape *element) (colour string, clear bool) {
	for _, family := range []string{"graphic", "presentation"} {
		if colour, filled := r.fill(family, shape.Attr("style-name"), "graphic"); filled {
			return colour, false
		} else if r.property(family, shape.Attr("style-name"), "graphic", "fill") == "none" {
			clear = shape.Find("image", "object", "object-ole", "table") == nil
		}
	}
	return "", clear
}

// paper is the colour behind a shape's text on a slide, or "" if that is not certain.
func (r *reader) paper(shape *element) string {
	colour, clear := r.filling(shape)
	if clear && !slices.ContainsFunc(r.canvas.painted, frameOf(shape).Overlaps) {
		return r.canvas.colour
	} else if shape.Find("image", "table") != nil {
		return ""
	}
	return colour
}

var perUnit = map[string]float64{"cm": 1000, "mm": 100, "in": 2540, "pt": 2540.0 / 72}

// frameOf is in hundredths of a millimetre. A shape whose place is not known may be anywhere.
func frameOf(shape *element) image.Rectangle {
	length := func(attribute string) int {
		s := shape.Attr(attribute)
		number := strings.TrimRight(s, "cimnpt")
		n, _ := strconv.ParseFloat(number, 64)
		return int(n * perUnit[s[len(number):]])
	}
	at := image.Pt(length("x"), length("y"))
	if r := (image.Rectangle{Min: at, Max: at.Add(image.Pt(length("width"), length("height")))}); !r.Empty() && shape.Attr("transform") == "" {
		return r
	}
	return image.Rect(math.MinInt32, math.MinInt32, math.MaxInt32, math.MaxInt32)
}
