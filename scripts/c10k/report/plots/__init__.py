"""The figures, and the gnuplot scripts that draw them."""
