"""The HTML forms of cards and comparisons."""

from pathlib import Path

from sightbench.core.templating import Templates

render = Templates(Path(__file__).parent).render
