# The look that every figure shares. A figure's own script sets the variables below and loads this.
#   NAME                      the output's file name, without its ending
#   TITLE, CAPTION[]          the text above and below
#   PANELS[], COLUMNS         a heading for each panel, and how many stand side by side
# Choose the format with: gnuplot -e "FORMAT='png'" SCRIPT     (svg, png or pdf; default svg)

if (!exists("FORMAT")) { FORMAT = "svg" }
set encoding utf8
if (FORMAT eq "svg") { set terminal svg size 1280,720 dynamic noenhanced font "DejaVu Sans,15" background "white" }
if (FORMAT eq "png") { set terminal pngcairo size 1920,1080 noenhanced font "DejaVu Sans,15" fontscale 1.125 linewidth 1.5 pointscale 2.2 }
if (FORMAT eq "pdf") { set terminal pdfcairo size 12.8in,7.2in noenhanced font "DejaVu Sans,15" fontscale 0.54 pointscale 0.7 }
set output NAME . "." . FORMAT

set datafile separator comma
set border 3 linecolor "#555555"
set tics nomirror out scale 0.5
set grid xtics ytics linetype 1 linecolor "#e3e3e3"
set errorbars 0.8
set key reverse Left top outside right samplen 2 spacing 1.25

ALONE = |PANELS| == 1
ROWS = ceil(|PANELS| / real(COLUMNS))
TEXT = ALONE ? ",19" : ",15"
set tics font TEXT
set key font TEXT
set xlabel font ",19"
set ylabel font ",19"

# Titles and captions are drawn once, with the first panel.
set label 1000 TITLE at screen 0.02,0.955 font "DejaVu Sans Bold,24"
do for [line = 1:|CAPTION|] {
    set label 1000 + line CAPTION[line] at screen 0.02, 0.027 * (|CAPTION| - line) + 0.025 font ",14" textcolor "#444444"
}
FLOOR = 0.027 * |CAPTION| + 0.02
CELL = (0.92 - FLOOR) / ROWS
left(panel) = 0.02 + 0.98 * ((panel - 1) % COLUMNS) / COLUMNS
bottom(panel) = 0.92 - CELL * ((panel - 1) / COLUMNS + 1)
