"""Processes, threads, images and .NET methods of an ETW capture, as lifetimes."""
import pytest

from etl_scenes import APP, JIT, MS, NTDLL, PDB, PID, TID, machine
from etl_support import info, on_capture, samples_by, stacks
from etl_writer import AT_END, AT_START, END, START, SYSTEM_INFO, Etl, wide
from support import attempt

DLL = 0x10000000


def by_task(etl):
    return samples_by(etl, "pid", "process", "tid", "thread", by="process,thread")


def by_module(etl):
    return samples_by(etl, "module", by="module")


@pytest.mark.parametrize("listed", [AT_START, AT_END, END])
def test_what_is_listed_only_later_was_there_from_the_start(listed):
    etl = machine(listed, at=5 * MS)
    etl.sample(MS, TID, APP + 0x10, cpu=1)
    assert by_task(etl) == {(PID, "App.exe", TID, "worker"): 1}
    assert stacks(etl) == {"a10": 1}


@pytest.mark.parametrize("pointer", [4, 8])
@pytest.mark.parametrize("process, thread, image", [(1, 0, 0), (2, 1, 1), (3, 2, 2), (4, 3, 3), (5, 4, 4)])
def test_every_version_of_the_task_and_image_records_is_read(process, thread, image, pointer):
    etl = Etl(pointer=pointer)
    etl.process(0, PID, "App.exe", version=process, owner=process != 3)
    etl.thread(0, PID, TID, version=thread)
    etl.image(0, PID, APP, 0x1000, "App.exe", version=image)
    etl.sample(MS, TID, APP + 0x10)
    assert by_task(etl) == {(PID, "App.exe", TID, None): 1}
    assert by_module(etl) == {"app.exe": 1}


def test_a_reused_pid_and_tid_start_afresh():
    etl = machine()
    etl.sample(1 * MS, TID, APP + 0x10)
    etl.thread(2 * MS, PID, TID, END)
    etl.process(2 * MS, PID, "App.exe", END)
    etl.process(3 * MS, PID, "Other.exe", START)
    etl.thread(3 * MS, PID, TID, START, name="second")
    etl.image(3 * MS, PID, APP, 0x1000, "Other.exe", START)
    etl.sample(4 * MS, TID, APP + 0x10)
    etl.sample(5 * MS, TID, NTDLL)
    etl.process(6 * MS, PID, "App.exe", 39)
    assert by_task(etl) == {(PID, "App.exe", TID, "worker"): 1, (PID, "Other.exe", TID, "second"): 2}
    assert by_module(etl) == {"app.exe": 1, "other.exe": 1, None: 1}


def test_a_tid_can_move_to_another_process_without_an_end_record():
    etl = machine()
    etl.sample(1 * MS, TID, APP)
    etl.thread(2 * MS, 200, TID, START)
    etl.sample(3 * MS, TID, APP)
    assert samples_by(etl, "pid", by="process") == {PID: 1, 200: 1}


def test_a_thread_that_starts_and_is_listed_too_is_one_thread():
    etl = machine(START)
    etl.sample(1 * MS, TID, APP)
    etl.process(2 * MS, PID, "App.exe")
    etl.thread(2 * MS, PID, TID)
    etl.rename_thread(3 * MS, PID, TID, "Größe \U0001F680 \ud800end")
    etl.sample(4 * MS, TID, APP)
    assert by_task(etl) == {(PID, "App.exe", TID, "Größe \U0001F680 end"): 2}


def test_without_task_records_the_stack_gives_the_process_and_its_program_the_name():
    etl = Etl()
    etl.image(0, PID, APP, 0x1000, r"\Device\HarddiskVolume3\App.exe")
    etl.stacked_sample(1 * MS, PID, TID, [APP + 0x10])
    etl.sample(2 * MS, 999, APP + 0x10)
    assert by_task(etl) == {(PID, "App.exe", TID, None): 1, (None, None, 999, None): 1}
    assert by_module(etl) == {"app.exe": 1, None: 1}


def test_an_image_lives_from_its_load_to_its_unload():
    etl = machine()
    etl.image(2 * MS, PID, DLL, 0x1000, "First.dll", START)
    etl.image(4 * MS, PID, DLL, 0x1000, "First.dll", END)
    etl.image(6 * MS, PID, DLL, 0x1000, "Second.dll", START)
    for time in 1, 3, 5, 7, 9:
        etl.stacked_sample(time * MS, PID, TID, [APP + 0x10, DLL + 0x11])
    assert stacks(etl) == {"[unknown];a10": 2, "first.dll+0x10;a10": 1, "second.dll+0x10;a10": 2}


def test_images_whose_loads_were_not_seen_take_turns_at_one_address():
    etl = machine()
    etl.image(2 * MS, PID, DLL + 0x1000, 0x1000, "First.dll", END)
    etl.image(4 * MS, PID, DLL, 0x3000, "Second.dll", END)
    etl.image(9 * MS, PID, DLL + 0x1000, 0x2000, "Third.dll", AT_END)
    for time in 1, 3, 5:
        etl.sample(time * MS, TID, DLL + 0x1010)
    assert stacks(etl) == {"first.dll+0x10": 1, "second.dll+0x1010": 1, "third.dll+0x10": 1}


def test_an_image_of_one_process_is_not_in_another():
    etl = machine()
    etl.thread(0, 200, 201)
    etl.stacked_sample(1 * MS, PID, TID, [APP + 0x10, APP + 0x21])
    etl.stacked_sample(2 * MS, 200, 201, [APP + 0x10, APP + 0x21])
    assert by_module(etl) == {"app.exe": 1, None: 1}
    assert info(etl)["details"]["samples_no_module"] == 1


def test_a_3_gb_user_space_is_not_taken_for_the_kernel():
    etl = Etl(pointer=4)
    etl.thread(0, PID, TID)
    etl.image(0, 0, 0xE0800000, 0x1000, "ntoskrnl.exe")
    etl.image(0, PID, 0x90000000, 0x1000, "app.exe")
    etl.stacked_sample(MS, PID, TID, [0xE0800010])
    etl.stack(MS, PID, TID, [0x90000021], delay=2)
    assert stacks(etl) == {"a20;k10": 1}


def test_one_file_under_several_paths_is_one_module_with_a_drive_letter():
    etl = machine()
    etl.classic(0, SYSTEM_INFO, 35, wide("\\Device\\HarddiskVolume3\\") + wide("C:\\"))
    etl.thread(0, 200, 201)
    etl.image(0, 200, DLL, 0x10000, r"\??\C:\APP.EXE", pdb=PDB)
    etl.sample(1 * MS, TID, APP + 0x10)
    etl.sample(2 * MS, 201, DLL + 0x10)
    [module] = [module for module in info(etl)["modules"] if module["name"] == "app.exe"]
    assert (module["path"], module["samples"], module["debug_file"]) == (r"C:\App.exe", 2, r"C:\build\App.pdb")
    assert module["id"] == "0123456789ABCDEF0123456789ABCDEF1A"


@pytest.mark.parametrize("identity_first", [True, False])
def test_an_identity_belongs_to_the_image_of_its_own_time(identity_first):
    etl = machine()
    etl.image(1 * MS, PID, DLL, 0x1000, "First.dll", START, pdb=(PDB[0], 1, "First.pdb"), cpu=1)
    if not identity_first:
        etl.records[1].reverse()
    etl.image(2 * MS, PID, DLL, 0x1000, "Second.dll", START)
    files = {module["name"]: module["debug_file"] for module in info(etl)["modules"]}
    assert (files["first.dll"], files["second.dll"]) == ("First.pdb", None)


def test_an_unmerged_capture_shows_offsets_and_says_to_merge(tmp_path):
    (tmp_path / "app.dll").write_bytes(b"MZ" + bytes(500))
    etl = machine()
    etl.image(0, PID, DLL, 0x1000, r"\Device\HarddiskVolume4\app.dll")
    etl.sample(MS, TID, DLL + 0x10)
    done = on_capture(attempt, etl, "top", "--symbols", tmp_path)
    [message] = done.stderr.splitlines()
    assert "app.dll+0x10" in done.stdout and "app.dll" in message and "merge the trace" in message


def test_methods_are_named_from_loads_and_from_rundown():
    etl = machine()
    etl.method(0, PID, JIT, 0x10, "Shop.Cart", "Add", pointer=4)
    etl.method(0, PID, JIT + 0x10, 0x10, "Shop.Cart", "Add", signature="void (int32)")
    etl.method(0, PID, JIT + 0x20, 0x10, "", "lambda", AT_START, flags=1)
    etl.method(99 * MS, PID, JIT + 0x30, 0x10, "Shop.Cart", "Total", AT_END)
    etl.method(99 * MS, 200, JIT + 0x40, 0x10, "Other", "Process", AT_END)
    for i in range(5):
        etl.sample((i + 1) * MS, TID, JIT + i * 0x10)
    assert stacks(etl) == {"Shop.Cart.Add": 2, "lambda": 1, "Shop.Cart.Total": 1, "[unknown]": 1}
    assert info(etl)["details"]["samples_no_module"] == 5


def test_a_call_that_ends_a_method_stays_in_it():
    etl = machine()
    etl.method(0, PID, JIT, 0x10, "A", "Caller")
    etl.method(0, PID, JIT + 0x10, 0x10, "A", "Next")
    etl.stacked_sample(MS, PID, TID, [JIT + 0x10, JIT + 0x10])
    assert stacks(etl) == {"A.Caller;A.Next": 1}


def test_jit_code_can_lie_where_a_dll_lay_at_another_time():
    etl = machine()
    etl.image(2 * MS, PID, JIT, 0x1000, "Plugin.dll", END)
    etl.method(3 * MS, PID, JIT, 0x20, "Shop", "Run")
    etl.method(5 * MS, PID, JIT, 0x20, "Shop", "Run", END)
    for time in 1, 4, 6:
        etl.sample(time * MS, TID, JIT + 0x10)
    assert stacks(etl) == {"plugin.dll+0x10": 1, "Shop.Run": 1, "[unknown]": 1}


def test_precompiled_code_without_a_pdb_takes_the_runtime_s_name():
    etl = machine()
    etl.image(0, PID, DLL, 0x1000, "Shop.ni.dll")
    etl.method(9 * MS, PID, DLL + 0x100, 0x20, "Shop", "Run", AT_END, flags=0)
    etl.sample(MS, TID, DLL + 0x110)
    assert samples_by(etl, "module", "function", by="function") == {("shop.ni.dll", "Shop.Run"): 1}
