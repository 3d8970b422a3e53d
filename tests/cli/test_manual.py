"""The manual's examples run, its links lead somewhere, and what is installed works."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import DATA, PROFKIT, ROOT, need, profkit, record, tool

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


@pytest.fixture
def project(tmp_path):
    """A user's folder: a program's source, its builds and a capture."""
    source = (DATA / "demo" / "words.c").read_text().partition("__asm__")[0]
    (tmp_path / "app.c").write_text(source.replace("200000", "6000"))
    tool("gcc", "-g", "app.c", "-o", "app", cwd=tmp_path)
    for side in ("base", "new"):
        shutil.copy(tmp_path / "app", tmp_path / f"app-{side}")
    record(tmp_path / "perf.data", "-e cpu-clock -F 8000 -g --sample-cpu", "./app", cwd=tmp_path)
    return tmp_path


def follow(script, folder):
    """Runs the lines as a user would. Timings vary, so `check` may give any verdict, but no error."""
    preamble = f"""
        profkit() {{ {PROFKIT} "$@" || {{ status=$?; [ "$1" = check ] && [ $status != 2 ] && [ $status -le 3 ]; }}; }}
        kcachegrind() {{ test -s "$1"; }}
    """
    env = {**os.environ, "HOME": str(folder), "GITHUB_STEP_SUMMARY": str(folder / "summary.md")}
    done = subprocess.run(["bash", "-ec", preamble + script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", ["docs/commands.md", "docs/recording.md"])
def test_examples_run(project, page):
    need("valgrind")
    assert "compare" in follow("".join(blocks(page, "sh")), project)


@pytest.mark.unsanitized
def test_the_ci_examples_and_the_three_jobs_run(project):
    need("valgrind")
    steps = re.findall(r"^[ -]+((?:valgrind|profkit) .*\n)", "".join(blocks("docs/ci.md", "yaml")), re.M)
    jobs = [block for block in blocks("README.md", "sh") if block.startswith("profkit")]
    assert len(steps) == 8 and jobs
    assert "::notice title=profkit::pass" in follow("".join(blocks("docs/ci.md", "sh") + steps + jobs), project)
    assert (project / "summary.md").read_text().startswith("### Ir") and 'failures="0"' in (
        project / "performance.xml"
    ).read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    known = set(re.findall(r"--[a-z-]+", profkit("--man-page").replace("\\", ""))) | {
        "--man-page",
        "--bash-completion",
        "--version",
    }
    for command in re.findall(r"profkit [^`|#&\n]*", text):
        assert set(re.findall(r"(?<= )--[a-z-]+", command)) <= known, command


def make(*goals):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    return tool("make", f"BUILD={os.path.relpath(Path(PROFKIT).parent, ROOT)}", *goals, cwd=ROOT, env=env)


@pytest.mark.unsanitized
def test_the_demo_shows_its_hotspots():
    assert re.search(r"words +compare\n.*words +merge\n", make("demo"))


@pytest.mark.unsanitized
def test_installing_and_uninstalling(tmp_path):
    place = (f"DESTDIR={tmp_path}/a root", "PREFIX=/opt/p")
    make("install", *place)
    assert tool(tmp_path / "a root/opt/p/bin/profkit", "--version", cwd="/").startswith("profkit 0.")
    assert (tmp_path / "a root/opt/p/share/man/man1/profkit.1").read_text().startswith(".TH PROFKIT")
    make("uninstall", *place)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.unsanitized
def test_the_debian_package_names_its_libraries_and_converts_a_capture(tmp_path):
    need("dpkg-shlibdeps")
    package = re.search(r"building package 'profkit' in '(.*)'", make("deb", "LC_ALL=C"))[1]
    assert {"libc6", "libxml2", "libjansson4", "libzstd1"} <= set(
        re.findall(r"lib[a-z0-9]+", tool("dpkg-deb", "-f", package, "Depends"))
    )
    tool("dpkg-deb", "-x", package, tmp_path)
    tool(tmp_path / "usr/bin/profkit", "convert", DATA / "demo/perf.data.zst", "-o", "callgrind.out", cwd=tmp_path)
    assert ") compare\n" in (tmp_path / "callgrind.out").read_text()
