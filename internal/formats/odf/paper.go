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
			banded := length(r.property("graphic", shape.Attr("style-name"), "graphic", "stroke-width")) > 175 // 5 points
			if _, sheer := r.filling(shape); (banded || !sheer) && slices.Contains(shapeNames, shape.Name) {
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
func (r *reader) filling(shape *element) (colour string, sheer bool) {
	for _, family := range []string{"graphic", "presentation"} {
		if colour, filled := r.fill(family, shape.Attr("style-name"), "graphic"); filled {
			return colour, false
		} else if r.property(family, shape.Attr("style-name"), "graphic", "fill") == "none" {
			sheer = shape.Find("image", "object", "object-ole", "table") == nil
		}
	}
	return "", sheer
}

// paper is the colour behind a shape's text on a slide, or "" if that is not certain.
func (r *reader) paper(shape *element) string {
	colour, sheer := r.filling(shape)
	if sheer && !slices.ContainsFunc(r.canvas.painted, frameOf(shape).Overlaps) {
		return r.canvas.colour
	} else if shape.At("text-box") == nil { // which alone grows with its text
		return ""
	}
	return colour
}

var perUnit = map[string]float64{"cm": 1000, "mm": 100, "in": 2540, "pt": 2540.0 / 72}

// length is in hundredths of a millimetre.
func length(s string) int {
	number := strings.TrimRight(s, "cimnpt")
	n, _ := strconv.ParseFloat(number, 64) // a missing one is 0
	return int(n * perUnit[s[len(number):]])
}

// frameOf is all of the plane for a shape whose place is not known.
func frameOf(shape *element) image.Rectangle {
	at := image.Pt(length(shape.Attr("x")), length(shape.Attr("y")))
	if r := (image.Rectangle{Min: at, Max: at.Add(image.Pt(length(shape.Attr("width")), length(shape.Attr("height"))))}); !r.Empty() && shape.Attr("transform") == "" {
		return r
	}
	return image.Rect(math.MinInt32, math.MinInt32, math.MaxInt32, math.MaxInt32)
}
