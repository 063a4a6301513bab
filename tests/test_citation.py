import tomllib

import yaml

from sightbench.core.version import VERSION


def test_the_citation_is_of_this_package(root):
    citation = yaml.safe_load((root / "CITATION.cff").read_text(encoding="utf-8"))
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert citation["version"] == VERSION
    assert (citation["license"], citation["authors"]) == (project["license"], project["authors"])
