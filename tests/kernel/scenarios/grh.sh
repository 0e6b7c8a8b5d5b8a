# shellcheck shell=dash
# A port that always sends a GRH, as a virtual function does. Unicast is left out: it would need an
# SM that knows virtual ports, and sets a hop limit in their paths.
power_on last_is_virtual=1
start_sm 0
within 20 "the port asks the SA with a GRH, and joins" joined ib0 5
