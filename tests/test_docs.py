"""The manual's examples run or match the real commands, and its links lead somewhere."""

import ast
import io
import re
import runpy
import shlex
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest
from PIL import Image

import sightbench as sb
from sightbench.core import limits
from tests import surface

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *DOCS.glob("*.md"),
        *ROOT.glob("metrics/*/README.md"),
        ROOT / "benchmarks/README.md",
    ]
)
TEXT = {page: page.read_text(encoding="utf-8") for page in PAGES}

IN_TURNS = DOCS / "people.md"
"""Its Python reads what its commands wrote, so they run in the page's order."""

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
# Python runs unless it is marked, and shell commands only where they are.
PYTHON = re.compile(
    r"(?<!<!-- not run -->\n)^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S
)
SHELL = re.compile(r"^<!-- run -->\n```sh\n(.*?)^```", re.M | re.S)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)")
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")


def name(path):
    return str(path.relative_to(ROOT))


def prose(page):
    return FENCE.sub("", TEXT[page])


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def fences(page, *languages):
    return [code for language, code in FENCE.findall(TEXT[page]) if language in languages]


def shell_lines(code):
    return code.replace("\\\n", " ").splitlines()


def mentioned_commands(page):
    """Each command in a shell fence or in backticks, without its comment."""
    lines = [line for code in fences(page, "sh", "bash", "") for line in shell_lines(code)]
    for line in (*lines, *spans(page)):
        yield from re.split(r" (?:&&|\|) ", re.sub(r"(^|\s)#.*", "", line))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.pretrained] * ("timm/" in str(PYTHON.findall(text))))
        for page, text in TEXT.items()
        if page != IN_TURNS and (PYTHON.search(text) or SHELL.search(text))
    ],
    ids=name,
)
def test_examples_run_and_print_what_they_show(page, tmp_path, monkeypatch, capsys, cli):
    examples = PYTHON.findall(TEXT[page])
    script = tmp_path / "example.py"
    script.write_text("\n".join(code for code, _ in examples), encoding="utf-8")
    for folder in ("loaders", "metrics", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="example")
    printed = capsys.readouterr().out
    for _, shown in examples:
        assert shown in printed
    for line in shell_lines("".join(SHELL.findall(TEXT[page]))):
        if line.startswith("sightbench "):
            done = cli(*shlex.split(line, comments=True)[1:])
            assert done.returncode == 0, f"{line}\n{done.stderr}"


def test_simulated_people_go_from_exported_stimuli_to_tables(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    blocks, scope = [*PYTHON.finditer(TEXT[IN_TURNS]), *SHELL.finditer(TEXT[IN_TURNS])], {}
    for block in sorted(blocks, key=re.Match.start):
        if block.re is PYTHON:
            exec(block[1], scope)
        else:
            done = cli(*shlex.split(block[1])[1:])
            assert done.returncode == 0, done.stderr
    assert "error consistency" in (tmp_path / "reasoning.tex").read_text("utf-8")
    pse = scope["results"][0].tables["pse"].set_index("group")["human"]
    assert pse.to_dict() == pytest.approx({"weak": -0.02, "strong": -0.08}, abs=0.01)
    assert all(
        Path(name).is_file() for name in ("reasoning.pdf", "brightness.pdf", "brightness.tex")
    )


@pytest.fixture(scope="module")
def flags():
    """By command, and by track, every flag that it takes."""
    pytest.importorskip("torch")
    by_track = surface.track_flags()

    def of(command, track):
        more = by_track.get(track) or set().union(*by_track.values())
        if command.name in ("train", "grid"):
            more = surface.training_flags() | surface.own_flags(commands["train"])
        own = {"--help", *surface.own_flags(command)}
        return own | more if surface.takes_more_flags(command) else own

    commands = surface.commands()
    return {
        called: {track: of(command, track) for track in (None, *by_track)}
        for called, command in commands.items()
    }


def faults(line, flags):
    if script := re.match(
        r"(?:python|pytest) ((?:benchmarks|docs|examples|tests)/[a-z_/]+\.py)", line
    ):
        source = (ROOT / script[1]).read_text() if (ROOT / script[1]).exists() else None
        if source is None:
            return [script[1]]
        return [flag for flag in FLAG.findall(line) if flag not in source]
    if target := re.match(r"make ([a-z-]+)", line):
        return [] if f"\n{target[1]}:" in (ROOT / "Makefile").read_text() else [target[1]]
    call = re.search(r"(?:^\s*|^\$ |-m |bin/|=\S+ )sightbench ([a-z]\S*)(.*)", line)
    if not call:
        return []
    command, rest = call.groups()
    track = re.search(r"--track ([a-z]+)", rest) or re.match(r" (cvr|brightness|search)\b", rest)
    known = flags.get(command, {}).get(track and track[1])
    return [call[0]] if known is None else [f for f in FLAG.findall(rest) if f not in known]


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("sightbench run odog --track brightness --stimuli white", []),
        ("sightbench run odog --track brightness --seed 1", ["--seed"]),
        ("sightbench serve --prot 1", ["--prot"]),
        ("sightbench sore a.sub", ["sightbench sore a.sub"]),
        ("python benchmarks/absent.py", ["benchmarks/absent.py"]),
    ],
)
def test_a_wrong_command_would_be_found(flags, line, found):
    assert faults(line, flags) == found


def test_commands_and_their_flags_exist(flags):
    lines = [(name(page), line) for page in PAGES for line in mentioned_commands(page)]
    assert [(*place, wrong) for place in lines if (wrong := faults(place[1], flags))] == []


def test_flags_that_are_named_alone_exist(flags):
    ours = {"--version"}.union(*(by_track[None] for by_track in flags.values()))
    scripts = [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("examples/**/*.py")]
    known = ours.union(*(FLAG.findall(script.read_text()) for script in scripts))
    known.add("--main_process_ip")  # accelerate's
    named = [(name(page), span) for page in PAGES for span in spans(page) if FLAG.match(span)]
    assert [place for place in named if not known.issuperset(FLAG.findall(place[1]))] == []


def used_names(code):
    """(module, name) for all that the code takes from sightbench."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "sightbench":
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (a.name.rpartition(".")[::2] for a in node.names if "sightbench." in a.name)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            if node.value.id in ("brench", "visions"):
                yield f"sightbench.{node.value.id}", node.attr
            elif node.value.id == "sb":
                yield "sightbench", node.attr


def is_public(module, member):
    if f"{module}.{member}" in surface.MODULES:
        return True
    return module in surface.MODULES and member in import_module(module).__all__


def test_examples_use_only_public_names():
    pytest.importorskip("torch")
    sources = [(page, code) for page in PAGES for code in fences(page, "python")]
    sources += [(path, path.read_text("utf-8")) for path in ROOT.glob("examples/**/*.py")]
    used = [(name(path), *each) for path, code in sources for each in used_names(code)]
    assert [each for each in used if not is_public(*each[1:])] == []
    in_prose = {each for page in PAGES for each in re.findall(r"`sb\.(\w+)", prose(page))}
    assert in_prose - set(sb.__all__) == set()


def anchors(page):
    """As GitHub makes them from the headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def links(page):
    for path, anchor in LINK.findall(prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_to_files_and_headings():
    broken = [
        f"{name(page)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(DOCS / "README.md")}
    assert {page.name for page in set(DOCS.glob("*.md")) - listed} == {"README.md"}


def test_every_picture_is_shown():
    shown = {target for page in PAGES for target, _ in links(page)}
    assert set(DOCS.rglob("*.png")) - shown == set()


def test_the_written_manual_stays_short():
    written = [TEXT[page] for page in DOCS.glob("*.md") if "<!-- Written by" not in TEXT[page]]
    assert sum(len(text.split()) for text in written) <= 28_000


def test_the_results_and_the_readme_s_findings_follow_from_the_shipped_rows():
    generator = runpy.run_path(str(DOCS / "generate.py"))
    assert generator["results"]() == TEXT[DOCS / "results.md"]
    assert generator["readme"]() == TEXT[ROOT / "README.md"]
    networks = sb.table(list(generator["NETWORKS"])).drop("people")
    assert networks.notna().all(axis=None)


def test_the_stated_limits_are_the_enforced_ones():
    stated = re.findall(r"\| ([\d,]+)( MiB)? \|$", TEXT[DOCS / "files.md"], re.M)
    names = """FILE_BYTES UNPACKED_BYTES ARCHIVE_MEMBERS ROWS COLUMNS CELLS CELL_CHARACTERS
        IMAGE_PIXELS SCANPATH_FIXATIONS SCANPATHS_A_TRIAL"""
    values = [int(text.replace(",", "")) * (limits.MIB if unit else 1) for text, unit in stated]
    assert values == [getattr(limits, limit) for limit in names.split()]


def test_the_task_catalogue_follows_from_the_registry():
    generator = runpy.run_path(str(DOCS / "generate.py"))
    assert generator["catalogue"]() == TEXT[DOCS / "cvr-tasks.md"]
    for file, picture in generator["task_pictures"]().items():
        assert Image.open(DOCS / file).tobytes() == Image.open(io.BytesIO(picture)).tobytes(), file


def test_the_reference_follows_from_the_docstrings():
    generator = runpy.run_path(str(DOCS / "generate.py"))
    assert generator["reference"]() == TEXT[DOCS / "reference.md"]
