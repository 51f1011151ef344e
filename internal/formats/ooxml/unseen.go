package ooxml

import (
	"cmp"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"
)

// unseenRun is the name that a run of a slide gets once it is known that nobody can see it.
const unseenRun = "unseen"

// anywhere is the frame of a shape whose place is not known.
var anywhere = image.Rect(math.MinInt32, math.MinInt32, math.MaxInt32, math.MaxInt32)

// markUnseen finds the runs of a slide that are too small to read, or certainly have the colour of what is behind them.
func (l layout) markUnseen(slide *element) {
	var painted []image.Rectangle
	for _, e := range slices.Concat(shapesOf(l.master), shapesOf(l.own), shapesOf(slide)) {
		if paints(e) {
			painted = append(painted, frameOf(e))
		}
	}
	banded := slices.ContainsFunc([]*element{l.master, l.own, slide}, func(root *element) bool {
		return slices.ContainsFunc(root.At("cSld").Within("ln"), func(line *element) bool { return length(line, "w") > 5*point })
	})
	if banded || len(painted) > 1000 { // the latter so that the time stays in step with the size
		painted = []image.Rectangle{anywhere}
	}
	colours := l.colours(slide)
	background := l.background(slide, colours)
	for _, e := range shapesOf(slide) {
		paper, reach := "", reachOf(e)
		if !paints(e) && !slices.ContainsFunc(painted, reach.Overlaps) {
			paper = background
		} else if reach != anywhere && reach == frameOf(e) {
			paper = colours.of(e.At("spPr", "solidFill"))
		}
		for _, run := range e.At("txBody").Within("r") {
			look := run.At("rPr")
			plain := look.Find("highlight", "hlinkClick", "outerShdw", "innerShdw", "glow") == nil && look.At("ln").Find("solidFill", "gradFill") == nil
			if strings.TrimSpace(run.Content()) != "" && (look.Attr("sz") == "100" || plain && paper != "" && colours.of(look.At("solidFill")) == paper) {
				run.Name = unseenRun
			}
		}
	}
}

func paints(shape *element) bool {
	look := shape.At("spPr")
	return shape.Name != "sp" || look.At("noFill") == nil && (shape.At("style") != nil ||
		cmp.Or(look.At("solidFill"), look.At("gradFill"), look.At("blipFill"), look.At("pattFill")) != nil)
}

// frameOf does not go by that of a placeholder, since a slide may move one and keep its layout's fill.
func frameOf(shape *element) image.Rectangle {
	frame := cmp.Or(shape.At("xfrm"), shape.At("spPr", "xfrm"), shape.At("grpSpPr", "xfrm"))
	at := image.Pt(length(frame.At("off"), "x"), length(frame.At("off"), "y"))
	r := image.Rectangle{Min: at, Max: at.Add(image.Pt(length(frame.At("ext"), "cx"), length(frame.At("ext"), "cy")))}
	if r.Empty() || length(frame, "rot") != 0 || placeholder(shape) != nil {
		return anywhere
	}
	return r
}

// point is in the units of a slide.
const point = 12700

// reachOf is a shape's frame, and as much more as its text may overflow it.
func reachOf(shape *element) image.Rectangle {
	frame, body := frameOf(shape), shape.At("txBody")
	if frame == anywhere {
		return frame
	}
	size, need := 18*point, image.Point{}
	for _, look := range body.Within("rPr") {
		size = max(size, min(look.Count("sz"), 400_000)*point/100)
	}
	for _, paragraph := range body.All("p") {
		width, lines := len(paragraph.Content())*size*2/3, 1+len(paragraph.All("br"))
		if body.At("bodyPr").Attr("wrap") == "none" {
			need.X = max(need.X, width)
		} else {
			lines += width / frame.Dx()
		}
		need.Y += lines * size * 3 / 2
	}
	over := image.Pt(max(need.X-frame.Dx(), 0), max(need.Y-frame.Dy(), 0))
	return image.Rectangle{Min: frame.Min.Sub(over), Max: frame.Max.Add(over)}
}

// length is 0 if the attribute is missing.
func length(e *element, attribute string) int {
	n, _ := strconv.Atoi(e.Attr(attribute))
	return n
}

// palette gives the colours of a theme their names on a slide.
type palette struct{ scheme, names *element }

func (l layout) colours(slide *element) palette {
	const override = "overrideClrMapping"
	return palette{l.theme.At("themeElements", "clrScheme"), cmp.Or(slide.At("clrMapOvr", override), l.own.At("clrMapOvr", override), l.master.At("clrMap"))}
}

// of returns the colour in an element, or "" if it is unknown, or changed in any way.
func (p palette) of(holder *element) string {
	colour := holder.First()
	if colour != nil && colour.Name == "schemeClr" && colour.First() == nil {
		colour = p.scheme.At(cmp.Or(p.names.Attr(colour.Val()), colour.Val())).First()
	}
	if colour == nil || colour.First() != nil {
		return ""
	}
	return strings.ToUpper(map[string]string{"srgbClr": colour.Val(), "sysClr": colour.Attr("lastClr"), "prstClr": highlights[colour.Val()]}[colour.Name])
}

func (l layout) background(slide *element, colours palette) string {
	bg := cmp.Or(slide.At("cSld", "bg"), l.own.At("cSld", "bg"), l.master.At("cSld", "bg"))
	// A theme's first background is as a rule the plain colour that it is given.
	first := l.theme.At("themeElements", "fmtScheme", "bgFillStyleLst").First()
	switch given := first.At("schemeClr"); {
	case bg == nil && cmp.Or(colours.names.Attr("bg1"), "lt1") == "lt1" && cmp.Or(colours.of(colours.scheme.At("lt1")), "FFFFFF") == "FFFFFF":
		return "FFFFFF"
	case bg.At("bgRef").Attr("idx") == "1001" && given.Val() == "phClr" && given.First() == nil:
		return colours.of(bg.At("bgRef"))
	}
	return colours.of(bg.At("bgPr", "solidFill"))
}
