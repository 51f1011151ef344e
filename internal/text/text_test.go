package text

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
)

func stream(r io.Reader) (string, error) {
	r, err := Encoding{}.NewReader(r)
	if err != nil {
		return "", err
	}
	b, err := io.ReadAll(r)
	return string(b), err
}

func TestRoundTrip(t *testing.T) {
	western := []string{"name;city\r\nJosé Müller;São Paulo\r\n", "don’t", "Pérez", "café", "“quoted” – 5 €\n", "ação 20°C"}
	eastern := []string{"牛乳を買うタスクを追加して\r\n", "名前,住所\n山田,東京\n", "id,memo\n1,ﾃｽﾄ①です\n"}
	long := strings.Repeat("plain ASCII\n", window/8)
	western = append(western, long+western[0])
	eastern = append(eastern, long+eastern[0], strings.Repeat(eastern[0], window/8), "x"+strings.Repeat(eastern[0], window/8))
	all := append(append([]string{"hi", "计算 🙂\n"}, western...), eastern...)
	for enc, texts := range map[Encoding][]string{
		{}: all, {charset: utf8Charset, bom: "\xef\xbb\xbf"}: all, {charset: utf16LE, bom: "\xff\xfe"}: all, {charset: utf16BE, bom: "\xfe\xff"}: all,
		{charset: utf16LE}: all, {charset: utf16BE}: all, {charset: shiftJIS, assumed: true}: eastern, {charset: windows1252, assumed: true}: western,
	} {
		for _, want := range texts {
			b, err := enc.Encode(want)
			if err != nil {
				t.Fatal(err)
			}
			if got, found, err := Decode(b); got != want || found != enc {
				t.Errorf("Decode(%.30q in %s) = %.30q, %s, %v", want, enc, got, found, err)
			}
			if got, err := stream(bytes.NewReader(b)); got != want {
				t.Errorf("NewReader(%.30q in %s) = %.30q, %v", want, enc, got, err)
			}
			if enc.bom != "" || enc.charset.isUTF8() {
				if got, err := stream(iotest.OneByteReader(bytes.NewReader(b))); got != want {
					t.Errorf("NewReader(%.30q in %s, bytewise) = %.30q, %v", want, enc, got, err)
				}
			}
		}
	}
}

func TestNoGuessing(t *testing.T) {
	in := func(e encoding.Encoding, s string) string {
		out, err := e.NewEncoder().String(s)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	for _, c := range []struct{ name, data, want string }{
		{"GBK", in(simplifiedchinese.GBK, "id\n姓名,城市\n"), "line 2"},
		{"one GBK character", in(simplifiedchinese.GBK, "sex\n男\n"), "line 2"},
		{"EUC-KR", in(korean.EUCKR, "안녕하세요"), "UTF-8"},
		{"EUC-JP", in(japanese.EUCJP, "こんにちは"), "UTF-8"},
		{"Russian", in(charmap.Windows1251, "Привет, мир"), "UTF-8"},
		{"Polish", in(charmap.Windows1250, "Wrocław"), "UTF-8"},
		{"mixed", "café\ncaf\xe9\n", "line 2"},
		{"mixed far apart", "café\n" + strings.Repeat("x", 2*window) + "\ncaf\xe9\n", "line 3"},
		{"cut short", "日本\n\xe8\xaa", "line 2"},
		{"half a UTF-16 unit", "\xff\xfea\x00\n\x00b", "line 2"},
		{"PNG", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "binary"},
		{"zero byte", "hello\x00world!", "binary"},
		{"UTF-32", "\xff\xfe\x00\x00a\x00\x00\x00", "binary"},
	} {
		_, _, whole := Decode([]byte(c.data))
		_, streamed := stream(strings.NewReader(c.data))
		for _, err := range []error{whole, streamed} {
			if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrBinary) != (c.want == "binary") {
				t.Errorf("%s: got %v, want %q", c.name, err, c.want)
			}
		}
	}
}

func TestNamedEncoding(t *testing.T) {
	for _, c := range []struct {
		name       string
		exact      bool
		data, want string
	}{
		{"gbk", false, "id\n\xd0\xd5\xc3\xfb\n", "id\n姓名\n"},
		{"CP936", false, strings.Repeat("x", 2*window) + "\xd0\xd5", strings.Repeat("x", 2*window) + "姓"},
		{"cp1250", false, "B\xb3\xb9d", "Błąd"},
		{"sjis", false, "\xb1", "ｱ"},
		{"iso-2022-jp", false, "\x1b$B$\"\x1b(B", "あ"},
		{"utf-16", false, "a\x00", "a"},
		{"utf-16", false, "ASCII beside it", "ASCII beside it"},
		{"gbk", false, "UTF-8 beside it: 姓名", "UTF-8 beside it: 姓名"},
		{"gbk", true, "\xd0\xbb\xd0\xbb", "谢谢"}, // also valid UTF-8
		{"gbk", true, "\ufeff姓名", "姓名"},
		{"gbk", false, "a\n\xd0\n", "line 2 is not GBK: check --encoding, or save the text as UTF-8"},
		{"utf-8", false, "caf\xe9", "line 1 is not UTF-8: check --encoding, or save the text as UTF-8"},
		{"gbk", false, "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", ErrBinary.Error()},
	} {
		named, err := LookupEncoding(c.name)
		if err != nil {
			t.Fatal(err)
		}
		if c.exact {
			named = named.Exact()
		}
		got, found, err := named.Decode([]byte(c.data))
		if err != nil {
			got = err.Error()
		} else if back, err := found.Encode(got); string(back) != c.data || (found.Warning("f") != "") != (c.want == "谢谢") {
			t.Errorf("%s: %.30q came back as %.30q, %v", c.name, c.data, back, err)
		}
		var streamed []byte
		r, err := named.NewReader(strings.NewReader(c.data))
		if err == nil {
			streamed, err = io.ReadAll(r)
		}
		if err != nil {
			streamed = []byte(err.Error())
		}
		if got != c.want || string(streamed) != c.want {
			t.Errorf("%s: %.30q is %.80q, and streamed %.80q", c.name, c.data, got, streamed)
		}
	}
	for _, name := range []string{"klingon", "iso-2022-kr"} {
		if _, err := LookupEncoding(name); err == nil {
			t.Errorf("%s was found", name)
		}
	}
}

func TestAnAssumedEncodingHasAWarning(t *testing.T) {
	_, found, _ := Decode([]byte("B\xb3\xb9d"))
	if got := found.Warning("a.csv"); !strings.Contains(got, "Windows-1252") || !strings.Contains(got, "--encoding") {
		t.Errorf("got %q", got)
	}
}

func TestEncodeNamesAMissingCharacter(t *testing.T) {
	if _, err := (Encoding{charset: shiftJIS}).Encode("日本🙂"); err == nil || !strings.Contains(err.Error(), "U+1F642") {
		t.Errorf("got %v", err)
	}
}

func TestReaderDoesNotWaitForMore(t *testing.T) {
	const line = "こんにちは\n"
	r, err := Encoding{}.NewReader(io.MultiReader(strings.NewReader(line), iotest.ErrReader(errors.New("read too far"))))
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, len(line))
	if _, err := io.ReadFull(r, got); err != nil || string(got) != line {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		"a\tb\r\n日本 👩‍💻":      "a\tb\n日本 👩‍💻",
		"\x1b[2Jok\rno\x7f":   `\x1b[2Jok\x0dno\x7f`,
		"\u202eabc\u009b\xff": `\u202eabc\u009b\xff`,
	} {
		if got := Printable(in); got != want {
			t.Errorf("Printable(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestShorten(t *testing.T) {
	for in, want := range map[string]string{" a\n\tb ": "a b", "abcde": "abcde", "abcdef": "abcd…", "abc de": "abc…", "日本語のテキスト": "日本語の…"} {
		if got := Shorten(in, 5); got != want {
			t.Errorf("Shorten(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	valid := []string{"model", "tools", "instructions", "read_file", "web_search", "id"}
	for in, want := range map[string]string{
		"modle": "model", "tool": "tools", "ID": "id", "readFile": "read_file", "search": "web_search", "banana": "", "x": "", "": "",
	} {
		if got := Nearest(in, valid); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"plain", "caf\xe9", "\x82\xa0\n", "\xff\xfea\x00", "a\x00\n\x00", "\x1b[0m"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if strings.ContainsFunc(Printable(string(b)), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Error("a control character passed")
		}
		streamed, streamErr := stream(bytes.NewReader(b))
		s, enc, err := Decode(b)
		if err != nil {
			return
		}
		if !utf8.ValidString(s) || streamErr == nil && streamed != s {
			t.Fatalf("decoded %q, streamed %q", s, streamed)
		}
		// Shift_JIS has two codes for some characters.
		if back, err := enc.Encode(s); err != nil || enc.charset != shiftJIS && !bytes.Equal(back, b) {
			t.Fatalf("%s came back as %q, %v", enc, back, err)
		}
	})
}
