"""The command line. Commands import what they need when they run, so that help is quick."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sightbench.cli import data, evaluation, leaderboard, originals, publish, studies, training
from sightbench.core.errors import SightbenchError, SightbenchWarning
from sightbench.core.version import VERSION

_INTERRUPTED = 130
_SECTIONS = {
    "Start here": ("demo", "run", "score", "compare"),
    "Several models": ("study", "table", "methods"),
    "Data": ("list", "show", "download", "export", "import"),
    "Training": ("train", "grid"),
    "The leaderboard": ("submit", "edit", "serve"),
    "Hosting a leaderboard": ("publish", "entries", "verify", "withdraw", "rescore"),
    "For users of CVR and ViSioNS": ("generate", "visions"),
}


class _Sections(TyperGroup):
    """Lists the commands by what they are for, each with the whole of its first sentence."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                summaries = {name: self.commands[name].get_short_help_str(200) for name in names}
                formatter.write_dl([(f"{name:<8}", text) for name, text in summaries.items()])


app = typer.Typer(
    cls=_Sections,
    epilog="For a command's options, run: sightbench COMMAND --help",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in (evaluation, studies, training, data, originals, leaderboard, publish):
    app.add_typer(module.commands)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sightbench {VERSION}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Where does a vision model see as people do? Start with: sightbench demo"""


def main(arguments: Sequence[str] | None = None) -> None:
    """A user's mistake ends with one message and exit status 2."""
    with warnings.catch_warnings():
        show_others = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *place: object) -> None:
            if issubclass(category, SightbenchWarning):
                print(f"Warning: {message}", file=sys.stderr)
            else:
                show_others(message, category, *place)  # type: ignore[arg-type]

        warnings.showwarning = show  # type: ignore[assignment]
        try:
            app(args=arguments, prog_name="sightbench")
        except SightbenchError as error:
            print(f"Error: {error}", file=sys.stderr)
            raise SystemExit(2) from None
        except SystemExit as ended:
            if ended.code == _INTERRUPTED:
                print("Interrupted.", file=sys.stderr)
            raise
