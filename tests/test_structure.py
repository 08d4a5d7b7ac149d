import ast
import graphlib
from pathlib import Path

import freeboundary as fb


def test_the_priors_import_each_other_without_a_cycle():
    imports = {
        f"freeboundary.priors.{path.stem}": [
            node.module
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom)
        ]
        for path in Path(fb.__file__).with_name("priors").glob("*.py")
    }
    assert imports
    graphlib.TopologicalSorter(imports).prepare()
