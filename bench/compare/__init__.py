"""Weft beside OpenSM: the parts of scripts/bench."""
