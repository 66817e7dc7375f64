"""The examples check their own results, and the manual's examples must print what they show."""

import doctest
import runpy
from pathlib import Path

import numpy as np
import pytest

import slicekit as sk

ROOT = Path(__file__).parents[2]
# photo.py is `make demo`, which has its own requirements.
EXAMPLES = sorted(set((ROOT / "examples").glob("*.py")) - {ROOT / "examples/photo.py"})
# At their own sizes, which are for timing, these take many seconds.
SMALL = {
    "augment_in_workers.py": ["--batches=2"],
    "embedding_bag.py": ["--items=1000", "--users=64"],
    "graph_network.py": ["--nodes=400"],
    "token_loader.py": ["--documents=200"],
}
PAGES = [
    page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if ">>>" in page.read_text()
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example(example, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [str(example), *SMALL.get(example.name, [])])
    runpy.run_path(str(example))
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {"np": np, "sk": sk}, page.name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0
