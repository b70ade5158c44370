# Ratios to a baseline with their intervals: a row for each model, in panels side by side.
#   ROW_NAME[], NAME_WIDTH    the rows from the top, and the room for their names
#   PANEL[], ROW[], RATIO[], LOW[], HIGH[], COLOUR[], MARKER[], WORDS[]     one entry for each ratio
#   REACH[], TICK[]           each panel runs from 1 / REACH to REACH, with ticks at TICK, 1 and 1 / TICK
#   TOLERANCE[], XLABEL       where each panel has its dashed lines, and the name of the axis
load "style.gp"
unset key
unset grid
set border 1
set logscale x
unset mxtics
set yrange [|ROW_NAME| + 0.5 : 0.3]
set tics font ",15"
WIDTH = (0.99 - NAME_WIDTH) / |PANELS|
SMALL = |ROW_NAME| > 9 ? ",11" : |PANELS| > 3 ? ",12" : ",14"
RAISE = |ROW_NAME| > 9 ? 0.6 : 0.9
set style textbox opaque noborder margins 0.3,0.1
set bmargin at screen FLOOR + 0.1
set tmargin at screen 0.86
set label 999 XLABEL at screen (NAME_WIDTH + 1) / 2, screen FLOOR + 0.025 center font ",17"

set multiplot
do for [panel = 1:|PANELS|] {
    reach = REACH[panel]
    clip(x) = x > reach ? reach : x < 1.0 / reach ? 1.0 / reach : x
    set lmargin at screen NAME_WIDTH + WIDTH * (panel - 1) + 0.015
    set rmargin at screen NAME_WIDTH + WIDTH * panel - 0.015
    set title PANELS[panel] font "DejaVu Sans Bold,16" offset 0,-0.5
    set xrange [1.0 / reach : reach]
    set xtics (sprintf("%.2g", 1.0 / TICK[panel]) 1.0 / TICK[panel], "1" 1, sprintf("%g", TICK[panel]) TICK[panel])
    unset ytics
    set arrow from 1, graph 0 to 1, graph 1 nohead linecolor "#999999"
    do for [side in "-1 1"] {
        edge = (1.0 + TOLERANCE[panel]) ** int(side)
        if (edge == clip(edge)) { set arrow from edge, graph 0 to edge, graph 1 nohead dashtype 2 linecolor "#bbbbbb" }
    }
    if (panel == 1) {
        do for [row = 1:|ROW_NAME|] { set label ROW_NAME[row] at screen NAME_WIDTH, first row right font ",17" }
    }
    do for [i = 1:|RATIO|] {
        if (PANEL[i] != panel) { continue }
        if (MARKER[i] == 0) {
            set label WORDS[i] at graph 0.5, first ROW[i] center font SMALL textcolor "#555555" front
            continue
        }
        at = clip(RATIO[i])
        if (at == RATIO[i]) {
            set arrow from clip(LOW[i]), ROW[i] to clip(HIGH[i]), ROW[i] nohead linewidth 3 linecolor rgb COLOUR[i] front
            set label "" at at, ROW[i] point pointtype MARKER[i] pointsize 1.3 linewidth 2 linecolor rgb COLOUR[i] front
        } else {
            set arrow from at ** 0.75, ROW[i] to at, ROW[i] size screen 0.01,25 filled linewidth 3 linecolor rgb COLOUR[i] front
        }
        # Above its point, and towards the middle if that is near an edge.
        lean = log(at) / log(reach)
        SIDE = lean > 0.5 ? "right" : lean < -0.5 ? "left" : "center"
        eval "set label WORDS[i] at at, ROW[i] " . SIDE . " offset 0,RAISE font SMALL boxed front"
    }
    plot NaN
    unset label
    unset arrow
}
unset multiplot
