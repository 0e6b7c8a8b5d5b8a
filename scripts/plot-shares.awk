# Plots lines of `CASE<tab>STORAGE<tab>COMPUTE`, in Gb/s, as stacked bars: as text on standard
# output, and as a picture in the file that the variable `svg` names.
function repeated(text, count,  all) {
  for (all = ""; count > 0; count--) all = all text
  return all
}

function label(x, y, anchor, colour, text) {
  return sprintf("<text x='%d' y='%d' text-anchor='%s' fill='%s'>%s</text>\n", x, y, anchor, colour, text)
}

function bar(x, y, gbps, colour) {
  return sprintf("<rect x='%.1f' y='%d' width='%.1f' height='22' fill='%s'/>\n", x, y, 5 * gbps, colour) \
    label(x + 2.5 * gbps, y + 16, "middle", "white", sprintf("%.0f", gbps))
}

BEGIN {
  FS = "\t"
  printf "%-28s %-50s %s\n", "", "# storage   . compute", "Gb/s"
}

{
  marks = int($2 / 2 + 0.5)
  printf "%-28s %-50s %4.1f + %4.1f\n", $1, repeated("#", marks) repeated(".", int(($2 + $3) / 2 + 0.5) - marks), $2, $3
  y = 14 + 28 * NR
  picture = picture label(210, y + 16, "end", "black", $1) bar(220, y, $2, "#1f6fb2") bar(220 + 5 * $2, y, $3, "#b4571c")
}

END {
  printf "<svg xmlns='http://www.w3.org/2000/svg' width='740' height='%d' font-family='sans-serif' font-size='13'>\n", y + 36 >svg
  printf "<rect width='100%%' height='100%%' fill='white'/>\n%s%s%s%s</svg>\n", label(210, 26, "end", "black", "Gb/s into one host"),
    label(220, 26, "start", "#1f6fb2", "storage"), label(714, 26, "end", "#b4571c", "compute"), picture >svg
}
