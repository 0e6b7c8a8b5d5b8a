"""Runs subnet managers on simulated fabrics, and judges them with other people's tools."""
