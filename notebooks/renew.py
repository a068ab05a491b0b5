"""Renew the notebooks' stored outputs and the README's figure: `python notebooks/renew.py`."""

import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from sddr_chains import demo
from sddr_chains.cli import main

HERE = Path(__file__).resolve().parent

for path in sorted(HERE.glob("*.ipynb")):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute()
    for cell in notebook.cells:
        if "outputs" in cell:  # progress bars go to standard error
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    text = nbformat.writes(notebook).replace(f"{demo.ROOT.parents[2]}{os.sep}", "")
    path.write_text(text + "\n", encoding="utf-8")
main(["demo", "--plot", str(HERE.parent / "docs" / "demo.png")])
