"""Answers as users receive them: results, curves and tables, in text, HTML, LaTeX and JSON."""
