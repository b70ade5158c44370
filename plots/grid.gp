# A grid of boxes, each with stripes of colour and a few lines of text.
#   COLUMN_NAME[], ROW_NAME[], XLABEL, YLABEL     the axes; the rows count from the bottom
#   FROM[], TO[], STRIPE_ROW[], COLOUR[]          one entry for each stripe
#   TEXT_COLUMN[], TEXT_ROW[], LINE[], WORDS[]    one for each line of text; line 0 is a heading
#   LINES                                         the most that a box has
load "style.gp"
unset key
unset grid
unset border
set xrange [1 : |COLUMN_NAME| + 1]
set yrange [1 : |ROW_NAME| + 1]
set xtics () scale 0
set ytics () scale 0
do for [i = 1:|COLUMN_NAME|] { set xtics add (COLUMN_NAME[i] i + 0.5) }
do for [i = 1:|ROW_NAME|] { set label ROW_NAME[i] at screen 0.105, first i + 0.5 right font ",19" }
unset ytics
set xlabel XLABEL
set label YLABEL at screen 0.025, graph 0.5 center rotate by 90 font ",19"
set lmargin at screen 0.115
set rmargin at screen 0.98
set bmargin at screen FLOOR + 0.11
set tmargin at screen 0.9

# A strong band at the top, and a pale tint under the text.
do for [i = 1:|FROM|] {
    set object rectangle from FROM[i], STRIPE_ROW[i] to TO[i], STRIPE_ROW[i] + 1 fillcolor rgb COLOUR[i] fillstyle transparent solid 0.14 noborder
    set object rectangle from FROM[i], STRIPE_ROW[i] + 0.88 to TO[i], STRIPE_ROW[i] + 1 fillcolor rgb COLOUR[i] fillstyle solid noborder
}
do for [i = 1:|COLUMN_NAME| + 1] { set arrow from i, graph 0 to i, graph 1 nohead linewidth 6 linecolor "white" front }
do for [i = 1:|ROW_NAME| + 1] { set arrow from graph 0, first i to graph 1, first i nohead linewidth 6 linecolor "white" front }
do for [i = 1:|WORDS|] {
    height = TEXT_ROW[i] + 0.86 - 0.82 * (LINE[i] + 0.5) / LINES
    FONT = LINE[i] == 0 ? "DejaVu Sans Bold,18" : ",16"
    set label WORDS[i] at TEXT_COLUMN[i] + 0.5, height center font FONT front
}
plot NaN
