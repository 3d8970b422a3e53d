"""Where PDBs and images are sought, and which are refused."""
import os
import shutil
import struct
import uuid
import zipfile
import zlib

import pytest

import pdb_writer as w
import windows
from etl_writer import Etl
from support import attempt, report
from windows import module_of, names_by_address

KEY = windows.store_key(w.GUID, 26)


def write_pdb(path, function="work", **identity):
    pdb = w.Pdb(**{"age": 26, **identity})
    pdb.publics = [w.public(function, 0)]
    return pdb.write(path)


@pytest.fixture
def capture(tmp_path):
    return windows.capture(tmp_path / "capture" / "t.etl", [0x1000], pdb=(w.GUID, 26, r"D:\out/x64\App.pdb"))


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return windows.build_app(tmp_path_factory.mktemp("app"))


def name_in(capture, *options, **run_options):
    [name] = names_by_address(capture, *options, **run_options).values()
    return name


def only_message(capture, *options):
    """The one message of a report that shows code by its offset."""
    done = attempt("top", capture, *options)
    assert done.returncode == 0 and "app.exe+0x1000" in done.stdout
    [message] = done.stderr.splitlines()
    return message


@pytest.mark.parametrize("path", [
    "capture/App.pdb", "capture/symbols/App.pdb", f"capture/t.etl.NGENPDB/App.pdb/{KEY}/App.pdb", "store/APP.PDB",
    f"store/App.pdb/{KEY}/App.pdb", f"store/app.pdb/{KEY.lower()}/APP.pdb", f"store/ap/app.pdb/{KEY}/app.pdb",
    "store/exe/app.pdb"])
def test_a_pdb_is_found_in_every_layout_and_letter_case(tmp_path, capture, path):
    (tmp_path / "store").mkdir()
    write_pdb(tmp_path / path)
    assert name_in(capture, "--symbols", tmp_path / "store") == "work"
    module = module_of(capture, "--symbols", tmp_path / "store")
    assert (module["id"], module["symbols"], module["problem"]) == (KEY, str(tmp_path / path), None)


def test_a_store_may_keep_a_pdb_in_a_cabinet(tmp_path, capture):
    data = write_pdb(tmp_path / "plain.pdb").read_bytes()
    packer = zlib.compressobj(wbits=-15)
    block = b"CK" + packer.compress(data) + packer.flush()
    member = struct.pack("<IIHHHH", len(data), 0, 0, 0x21, 0, 0) + b"App.pdb\0"
    start = 44 + len(member)
    cabinet = struct.pack("<4s5IBB5H", b"MSCF", 0, start + 8 + len(block), 0, 44, 0, 3, 1, 1, 1, 0, 0, 0)
    cabinet += struct.pack("<IHH", start, 1, 1) + member + struct.pack("<IHH", 0, len(block), len(data)) + block
    path = capture.parent / "App.pdb" / KEY / "App.pd_"
    path.parent.mkdir(parents=True)
    path.write_bytes(cabinet)
    assert name_in(capture) == "work"
    path.write_bytes(cabinet[:-20])
    assert "App.pd_ is a damaged cabinet" in only_message(capture)


def test_the_order_is_archive_then_beside_then_option_then_environment(tmp_path, capture):
    archive = capture.parent / "t.etl.zip"
    with zipfile.ZipFile(archive, "w") as members:
        members.write(capture, "t.etl")
        members.write(write_pdb(tmp_path / "inner.pdb", "archived"), f"symbols/app.pdb/{KEY.lower()}/app.pdb")
    paths = [write_pdb(tmp_path / folder / "App.pdb", folder)
             for folder in ("capture", "first", "second", "cached", "plain")]
    options = ["--symbols", tmp_path / "first", "--symbols", tmp_path / "second"]
    env = {"_NT_SYMBOL_PATH": f";C:\\nowhere;SRV*{tmp_path}/cached*{tmp_path}/none; {tmp_path}/plain"}
    assert name_in(archive, *options, env=env) == "archived"
    for path in paths:
        assert name_in(capture, *options, env=env) == path.parent.name
        path.unlink()


def test_the_right_guid_with_the_wrong_age_is_refused(tmp_path, app):
    capture = windows.capture(tmp_path / "t.etl", [0x1000], **app.recorded(pdb=(app.guid, app.age + 1, "app.pdb")))
    assert only_message(capture, "--symbols", app.path.parent) == (
        f"profkit: app.exe: {app.pdb} belongs to another build: its age is 1, not 2; "
        "pass the folder with the app.pdb of the recorded build with --symbols")


def test_another_guid_is_refused_but_does_not_hide_the_right_file(tmp_path, capture):
    write_pdb(capture.parent / "App.pdb", "stale", guid=uuid.UUID(int=5))
    assert f"belongs to another build: it is {5:032X}1A, not {KEY}; " in only_message(capture)
    done = attempt("top", capture, "--symbols", write_pdb(tmp_path / "good" / "App.pdb").parent)
    assert "work" in done.stdout and not done.stderr


def test_editing_a_pdb_does_not_change_its_age(capture):
    write_pdb(capture.parent / "App.pdb", times_written=30)
    assert name_in(capture) == "work"


@pytest.mark.parametrize("changes", [{"link_time": 0}, {"link_time": 1234}, {"size": 0x99000}])
def test_an_unmerged_trace_does_not_use_an_image_that_only_shares_its_name(tmp_path, app, changes):
    capture = windows.capture(tmp_path / "t.etl", [0x1000], **app.recorded(pdb=None, **changes))
    message = only_message(capture, "--symbols", app.path.parent)
    assert message.startswith(f"profkit: app.exe: {app.path} ")
    assert "merge the trace on the machine that recorded" in message


def test_an_unmerged_trace_finds_its_pdb_through_the_very_image(tmp_path, app):
    capture = windows.capture(tmp_path / "t.etl", [0x1000], **app.recorded(pdb=None))
    stored = tmp_path / "app.exe" / f"{app.link_time:08X}{app.size:x}"
    stored.mkdir(parents=True)
    shutil.copy(app.path, stored)
    shutil.copy(app.pdb, tmp_path)
    assert module_of(capture)["symbols"] == str(tmp_path / "app.pdb")


def test_exe_vouches_for_an_image_whose_link_time_was_not_recorded(tmp_path, app):
    capture = windows.capture(tmp_path / "t.etl", [0x1000], **app.recorded(pdb=None, link_time=0))
    assert module_of(capture, "--exe", app.path)["symbols"] == str(app.pdb)


def test_a_pipe_in_place_of_a_pdb_is_passed_over(capture):
    os.mkfifo(capture.parent / "App.pdb")
    assert name_in(capture) == "app.exe+0x1000"


@pytest.mark.threads
def test_hundreds_of_modules_without_symbols_are_quiet_and_info_says_why(tmp_path):
    etl = Etl()
    etl.interval(0, 10000)
    etl.process(0, 100, "app.exe")
    etl.thread(0, 100, 101)
    for n in range(1, 301):
        etl.image(0, 100, n << 20, 0x10000, rf"C:\m{n}.dll", pdb=(uuid.UUID(int=n), 1, f"m{n}.pdb") if n > 1 else None)
        etl.stacked_sample(10 * n, 100, 101, [(n << 20) + 0x1000])
    write_pdb(tmp_path / "m300.pdb", guid=uuid.UUID(int=300), age=1)
    assert not attempt("top", etl.write(tmp_path / "t.etl"), "--jobs", 4).stderr
    problems = {module["name"]: module["problem"] for module in report("info", tmp_path / "t.etl")["modules"]}
    assert problems["m1.dll"].startswith("the capture does not say which PDB it needs; merge the trace")
    assert problems["m2.dll"] == "m2.pdb was not found; pass its folder with --symbols, or a store with --symbol-server"
    assert problems["m300.dll"] is None
