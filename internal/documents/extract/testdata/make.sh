#!/usr/bin/env bash
# Writes the binary files of this folder again, with the programs that people use.
# It needs LibreOffice, Chromium, poppler-utils, qpdf, pdflatex, reportlab, and the fonts DejaVu, Linux Libertine and IPAGothic.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

office() { soffice "-env:UserInstallation=file://$scratch/office" --headless --convert-to "$@" >/dev/null; }
print() {
	local flags=(--headless --disable-gpu --disable-background-networking --no-pdf-header-footer "--user-data-dir=$scratch/chromium")
	((EUID != 0)) || flags+=(--no-sandbox)
	chromium "${flags[@]}" "--print-to-pdf=$2" "$1" 2>/dev/null
}

office docx source/contract.fodt
office pdf source/contract.fodt
office xlsx source/prices.fods
for kind in odt docx doc epub pdf html:HTML:EmbedImages; do office "$kind" source/text.fodt; done
for kind in ods xlsx; do office "$kind" source/sheets.fods source/colours.fods; done
for kind in odp pptx; do office "$kind" source/slides.fodp source/colours.fodp; done
print article.html article.pdf

pdftoppm -r 40 -gray -png -singlefile contract.pdf scan
page='<style>@page { margin: 0 } body { margin: 0 } img { height: 95vh }</style><title>Scan</title><img src="scan.png">'
cp scan.png "$scratch"
echo "$page" >"$scratch/scan.html"
echo "$page Scanned" >"$scratch/stamped.html"
print "$scratch/scan.html" scan.pdf
print "$scratch/stamped.html" stamped.pdf
qpdf --empty --pages contract.pdf 1 scan.pdf -- mixed.pdf
qpdf --encrypt open own 256 -- scan.pdf encrypted.pdf

print source/pages.html pages-chromium.pdf
office pdf:writer_web_pdf_Export --outdir "$scratch" source/pages.html
mv "$scratch/pages.pdf" pages-libreoffice.pdf
pdflatex -interaction batchmode -output-directory "$scratch" source/paper.tex >/dev/null
mv "$scratch/paper.pdf" .
print source/letter.html "$scratch/letter.pdf"
pdftoppm -r 150 -gray -png -singlefile -H 400 "$scratch/letter.pdf" letter
python3 source/drawn.py drawn.pdf letter.png
