package extract

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/usho/usho/internal/proc/sandbox"
)

// sameFacts wants what each of text.fodt, sheets.fods and slides.fodp says.
func sameFacts(t *testing.T, name string, data []byte) {
	t.Helper()
	got := read(t, name, data, Options{})
	facts := []string{
		"Harbour", "Up to 10⁶ cells live in H₂O.", "[Café rules](https://example.com/rules)", "Bring a rope.", "[Left out: ",
		"| Month | Paid | Paid |\n| --- | --- | --- |\n| Month | in | out |\n| May |  | 500.00 |\n| May | 75.50 |  |",
	}
	if name != "slides.ppt" { // that format can't strike anything out
		facts = append(facts, "Pets are ~~not~~ allowed.")
	}
	if strings.HasPrefix(name, "text.") && name != "text.html" && name != "text.epub" { // LibreOffice writes no formula into those
		facts = append(facts, `Half is $\frac{1}{2}$`)
	}
	for _, fact := range facts {
		if !strings.Contains(got, fact) || strings.Contains(got, "Unseen") {
			t.Fatalf("%s lacks %q, or has what is hidden:\n%s", name, fact, got)
		}
	}
}

func TestEachFormatGivesTheSameFacts(t *testing.T) {
	for _, name := range strings.Fields("text.pdf text.odt text.docx text.epub text.html sheets.ods sheets.xlsx slides.odp slides.pptx source/text.fodt") {
		sameFacts(t, filepath.Base(name), sample(t, name))
	}
}

func TestTextInTheColourOfItsBackgroundIsLeftOut(t *testing.T) {
	for name, seen := range map[string]int{"colours.odp": 3, "colours.pptx": 3, "colours.ods": 5, "colours.xlsx": 5} {
		got := read(t, name, sample(t, name), Options{})
		if strings.Contains(got, "Unseen") || strings.Count(got, "Seen") != seen || !strings.Contains(got, "text that can't be seen") {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestOldFormatsGoThroughLibreOffice(t *testing.T) {
	if LibreOffice() == "" || sandbox.Missing() == nil && strings.Contains(sandbox.Describe(), "without namespaces") {
		t.Skip("LibreOffice is not installed, or can't start in this sandbox")
	}
	sameFacts(t, "text.doc", sample(t, "text.doc"))
	if os.Getenv("USHO_TEST_OLD_FORMATS") == "" { // each takes seconds
		return
	}
	dir := t.TempDir()
	for name, source := range map[string]string{"text.rtf": "text.fodt", "sheets.xls": "sheets.fods", "slides.ppt": "slides.fodp"} {
		_ = exec.Command(LibreOffice(), "-env:UserInstallation=file://"+dir, "--convert-to", filepath.Ext(name)[1:], "--outdir", dir, "testdata/source/"+source).Run()
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		sameFacts(t, name, data)
	}
}

func TestOldFormatsAreRefusedWithoutLibreOffice(t *testing.T) {
	if t.Setenv("PATH", ""); LibreOffice() != "" {
		t.Skip("LibreOffice is found without the PATH")
	}
	for name, data := range map[string][]byte{"a.doc": sample(t, "text.doc"), "a.txt": []byte(`{\rtf1 a}`), "a.xls": []byte(`<?xml version="1.0"?><Workbook xmlns="">`)} {
		if got := read(t, name, data, Options{}); !strings.Contains(got, "install LibreOffice, or save it as") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestWorkbook(t *testing.T) {
	equal(t, read(t, "prices.xlsx", sample(t, "prices.xlsx"), Options{}),
		"# Prices\n\n| Item | Since | Price |\n| --- | --- | --- |\n| Rope \\| 10 m | 2026-03-04 | 12.5 |\n| Two ropes |  | 25 |\f# 在庫\n\n| 浮き輪 | 7 |\n| --- | --- |")
	book, s := excelize.NewFile(), "Sheet1"
	struck, err := book.NewStyle(&excelize.Style{Font: &excelize.Font{Strike: true}})
	for cell, row := range map[string][]any{
		"A1": {"Fees"}, "B3": {"2026"}, "A4": {"Item", "Low", "High", "Code"}, "A5": {"Rope", 2, nil, "x"}, "A7": {"Oar", 3, 4}, "C9": {9},
		"A11": {"Staff"}, "A12": {"Role", "Hours"}, "A13": {"Pilot", 8}, "A15": {"Cook", "7.5"},
	} {
		err = errors.Join(err, book.SetSheetRow(s, cell, &row))
	}
	var file bytes.Buffer
	if err := errors.Join(err, book.MergeCell(s, "B3", "C3"), book.SetCellFormula(s, "C5", "B5*2"), book.SetColVisible(s, "D", false),
		book.SetCellStyle(s, "B7", "B7", struck), book.Write(&file)); err != nil {
		t.Fatal(err)
	}
	equal(t, read(t, "a.xlsx", file.Bytes(), Options{}), `# Sheet1

Fees

|  | 2026 | 2026 |
| --- | --- | --- |
| Item | Low | High |
| Rope | 2 | =B5*2 |
| Oar | ~~3~~ | 4 |
|  |  | 9 |

Staff

| Role | Hours |
| --- | --- |
| Pilot | 8 |
| Cook | 7.5 |

[Left out: hidden columns (D)]`)
}

func workbookFile(t testing.TB, rows, shared string) []byte {
	const space = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	const relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	related := func(kind, target string) string {
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
			`<Relationship Id="a" Type="` + relation + "/" + kind + `" Target="` + target + `"/></Relationships>`
	}
	return zipped(t, "_rels/.rels", related("officeDocument", "xl/workbook.xml"), "xl/_rels/workbook.xml.rels", related("worksheet", "worksheets/sheet1.xml"),
		"xl/workbook.xml", "<workbook"+space+` xmlns:r="`+relation+`"><sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"xl/worksheets/sheet1.xml", "<worksheet"+space+"><sheetData>"+rows+"</sheetData></worksheet>",
		"xl/sharedStrings.xml", "<sst"+space+"><si><t>"+shared+"</t></si></sst>", "xl/media/image1.png", "\x89PNG")
}

func slidesFile(t testing.TB, shapes string) []byte {
	return zipped(t, "ppt/presentation.xml", `<presentation xmlns:r="r"><sldIdLst><sldId id="256" r:id="s"/></sldIdLst><sldSz cx="100" cy="100"/></presentation>`,
		"ppt/_rels/presentation.xml.rels", relations("s", "s.xml"), "ppt/s.xml", "<sld><cSld><spTree>"+shapes+"</spTree></cSld></sld>",
		"ppt/_rels/s.xml.rels", relations("slideLayout", "l.xml"), "ppt/l.xml", "<sldLayout/>", "ppt/_rels/l.xml.rels", relations("slideMaster", "m.xml"),
		"ppt/m.xml", `<sldMaster><txStyles><bodyStyle><lvl1pPr><buChar char="•"/></lvl1pPr></bodyStyle></txStyles></sldMaster>`)
}

func odfFile(t testing.TB, body string) []byte {
	return zipped(t, "content.xml", `<document-content><automatic-styles>
		<list-style name="L"><list-level-style-number level="1" num-format="1" num-suffix="."/>
		<list-level-style-number level="2" num-format="a" display-levels="2"/></list-style>
		<style name="White" family="text"><text-properties color="#ffffff"/></style></automatic-styles><body>`+body+"</body></document-content>",
		"Object 1/content.xml", `<document-content><body><chart><chart class="chart:bar"><title><p>Sales</p></title>
		<table><table-row><table-cell><p>May</p></table-cell><table-cell><p>7</p></table-cell></table-row></table></chart></chart></body></document-content>`)
}

const aParagraph = `<txBody><p><r><t>a</t></r></p></txBody>`

// whiteText is a box of 40 by 40 points.
func whiteText(fill, words string) string {
	return `<sp><spPr><xfrm><off x="0" y="0"/><ext cx="508000" cy="508000"/></xfrm>` + fill +
		`</spPr><txBody><p><r><rPr><solidFill><srgbClr val="FFFFFF"/></solidFill></rPr><t>` + words + `</t></r></p></txBody></sp>`
}

const whiteFill = `<solidFill><srgbClr val="FFFFFF"/></solidFill>`

var slideCases = map[string]string{
	whiteText(whiteFill, "a"):                                           "[Left out: text that can't be seen]",
	whiteText(whiteFill, "it overflows"):                                "it overflows",
	`<cxnSp><spPr><ln w="500000"/></spPr></cxnSp>` + whiteText("", "a"): "a",

	`<sp><nvSpPr><nvPr><ph idx="1"/></nvPr></nvSpPr>` + aParagraph + `</sp><sp><nvSpPr><nvPr><ph type="title"/></nvPr></nvSpPr>` + aParagraph + `</sp>`:                   "# a\n\n- a",
	`<grpSp><nvGrpSpPr/><sp><nvSpPr><cNvPr hidden="1"/></nvSpPr>` + aParagraph + `</sp><grpSp><nvGrpSpPr/><sp>` + aParagraph + `</sp></grpSp></grpSp>`:                    "a",
	`<sp><spPr><xfrm><off x="200" y="0"/></xfrm></spPr>` + aParagraph + `</sp>`:                                                                                           "[Left out: something that lies beside the slide]",
	`<sp><txBody>` + strings.Repeat(`<p><pPr><buAutoNum type="alphaLcParenR" startAt="2"/></pPr><r><t>x</t></r></p>`, 2) + `</txBody></sp>`:                               "b) x\n\nc) x",
	`<AlternateContent><Choice><sp><txBody><p><m><oMath><rad><e><t>49</t></e></rad></oMath></m></p></txBody></sp></Choice><Fallback><pic/></Fallback></AlternateContent>`: `$\sqrt{49}$`,
}

var odfCases = map[string]string{
	`<text><list style-name="L"><list-item><p>a</p><list><list-item><p>b</p></list-item></list></list-item></list><p>c</p>` +
		`<list style-name="L" continue-numbering="true"><list-item><p>d</p></list-item></list></text>`: "1. a\n\n  1.a b\n\nc\n\n2. d",
	`<text><tracked-changes><p>old</p></tracked-changes><section display="none"><p>x</p></section><p>a<s c="2"/>b<span style-name="White">c</span></p></text>`:                    "[Left out: a hidden section]\n\na  b[Left out: text that can't be seen]",
	`<text><forms><checkbox id="c" label="Tea" current-state="checked"/></forms><p><control control="c"/><annotation><creator>Legal</creator><p>Why?</p></annotation></p></text>`: "☒ Tea[^1]\n\n[^1]: Comment by Legal: Why?",
	`<text><p><frame><object href="./Object 1"/><image/></frame></p></text>`:                                                                                                      "Chart (bar): Sales\n\n| May | 7 |\n| --- | --- |",
	`<spreadsheet><table name="S"><table-column/><table-column visibility="collapse"/><table-row number-rows-repeated="2"><table-cell number-columns-repeated="3"><p>a</p></table-cell>` +
		`</table-row><table-row number-rows-repeated="1048000"><table-cell number-columns-repeated="1024"/></table-row></table></spreadsheet>`: "# S\n\n| a | a |\n| --- | --- |\n| a | a |\n\n[Left out: hidden columns (B)]",
}

func TestSlidesAndOpenDocument(t *testing.T) {
	for shapes, want := range slideCases {
		equal(t, read(t, "a.pptx", slidesFile(t, shapes), Options{}), want)
	}
	for body, want := range odfCases {
		equal(t, read(t, "a.odt", odfFile(t, body), Options{}), want)
	}
}

func FuzzOffice(f *testing.F) {
	for shapes := range slideCases {
		f.Add(shapes)
	}
	for body := range odfCases {
		f.Add(body)
	}
	f.Add(`<row r="2"><c r="B2" t="s"><v>0</v></c><c><f>A1</f></c></row><mergeCell ref="B2:C3"/><hyperlink ref="B2"/>`)
	f.Fuzz(func(t *testing.T, xml string) {
		for _, file := range [][]byte{slidesFile(t, xml), odfFile(t, xml), workbookFile(t, xml, "a")} {
			sound(t)(parseOffice(t.Context(), file, Options{}))
		}
	})
}
