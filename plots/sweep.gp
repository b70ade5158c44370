# One measure against the swept setting, a line for each model, read from summary.csv by column name.
#   DATA, MEASURE             the CSV file and the column
#   SERIES[], LABEL[], COLOUR[], MARKER[], DASH[], PANEL[]     one entry for each line
#   NUDGE[]                   a factor on each line's x, so that lines that tie do not hide each other
#   XLABEL, YLABEL, YFLOOR    the axes' names, and where a point with no value is marked
#   JOINED, BOUND             whether lines join the points; a level to mark, or 0
load "style.gp"
if (JOINED) { set style data linespoints } else { set style data points }
if (BOUND) {
    set arrow from graph 0, first BOUND to graph 1, first BOUND nohead dashtype 2 linewidth 2 linecolor "#555555"
    set label "the bound" at graph 0.01, first BOUND offset 0,0.7 font TEXT textcolor "#555555"
}

mine(i) = column("series") == SERIES[i]
known(name) = strcol(name) ne ""
is_ok(i) = mine(i) && strcol("status") eq "ok" && known(MEASURE)
is_flagged(i) = mine(i) && strcol("status") ne "ok"

# Only ok points join a line. NaN breaks it, so that it never bridges a flagged point either.
ok_value(i, name) = is_ok(i) && known(name) ? column(name) : NaN
flagged_value(i) = !is_flagged(i) ? NaN : known(MEASURE) ? column(MEASURE) : YFLOOR

x_of(i) = column("x") * NUDGE[i]

set multiplot
do for [panel = 1:|PANELS|] {
    set lmargin at screen left(panel) + (ALONE ? 0.11 : 0.085)
    set rmargin at screen left(panel) + 0.98 / COLUMNS - KEY_WIDTH
    set bmargin at screen bottom(panel) + (ALONE ? 0.12 : 0.085)
    set tmargin at screen bottom(panel) + CELL - (ALONE ? 0.02 : 0.055)
    set key at screen left(panel) + 0.98 / COLUMNS - KEY_WIDTH + 0.005, screen bottom(panel) + CELL - 0.04 left top
    set title PANELS[panel] font "DejaVu Sans Bold,16" offset 0,-0.6
    set xlabel XLABEL font TEXT offset 0,(ALONE ? -0.3 : 0.5)
    set label 999 YLABEL at screen left(panel) + 0.005, graph 0.5 center rotate by 90 font TEXT

    plot for [i = 1:|SERIES|] DATA using (x_of(i)):(PANEL[i] == panel ? ok_value(i, MEASURE) : NaN):(ok_value(i, MEASURE . "_low")):(ok_value(i, MEASURE . "_high")) \
             with yerrorbars linecolor rgb COLOUR[i] linewidth 1.5 pointtype -1 notitle, \
         for [i = 1:|SERIES|] DATA using (x_of(i)):(PANEL[i] == panel ? ok_value(i, MEASURE) : NaN) \
             linecolor rgb COLOUR[i] linewidth 2.5 dashtype DASH[i] pointtype MARKER[i] pointsize (JOINED ? 1.3 : 2) / DASH[i] \
             title (PANEL[i] == panel ? LABEL[i] : ""), \
         for [i = 1:|SERIES|] DATA using (x_of(i)):(PANEL[i] == panel ? flagged_value(i) : NaN) \
             with points linecolor rgb COLOUR[i] linewidth 1.5 pointtype 6 pointsize 2.4 notitle, \
         for [i = 1:|SERIES|] DATA using (x_of(i)):(PANEL[i] == panel ? flagged_value(i) : NaN):(strcol("mark")) \
             with labels textcolor rgb COLOUR[i] font "DejaVu Sans Bold,13" notitle
    unset label
}
unset multiplot
