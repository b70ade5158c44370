"""Findings, conditions and caveats in words."""
