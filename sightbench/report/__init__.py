"""One comparison of results, and its forms: report cards, tables, text, HTML and figures."""

from pathlib import Path

from sightbench.core.templating import Templates

render = Templates(Path(__file__).parent).render
