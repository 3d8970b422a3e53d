"""perf.data as a container: order, compression, folders, size, and files that are cut or damaged."""
import random

import pytest
from perf_support import APP, stacks, totals, with_app
from perf_writer import HOST, KERNEL
from support import DATA, attempt, costs, need, profkit, refusal, report


@pytest.fixture
def path(tmp_path):
    return tmp_path / "perf.data"


def modules(path):
    return costs(path, "--by", "module", key="module", value="samples")


def remapping(rounds):
    """Each round maps another library over the last. Its samples are written first, and the map a round later."""
    data = with_app()
    for number in range(rounds + 1):
        for index in range(40 * (number < rounds)):
            data.sample(7, APP + index, [APP + 0x100 + index % 3] * 60, time=1000 * number + 10 + index)
        if number:
            data.mmap(7, APP, 0x1000, f"/missing/lib{(number - 1) % 7}.so", time=1000 * number - 999)
        data.round()
    return data, {f"lib{index}.so": 40 * len(range(index, rounds, 7)) for index in range(7)}


def test_records_take_effect_in_time_order_across_batches(path):
    data, expected = remapping(300)
    assert modules(data.save(path)) == expected


@pytest.mark.parametrize("kind", [81, 83])
def test_compressed_pieces_may_end_inside_a_record(path, kind):
    need("zstd")
    data, expected = remapping(150)
    data.compress(kind)
    assert modules(data.save(path)) == modules(data.save(path, pipe=True)) == expected


def test_a_file_that_runs_backwards_is_sorted_whole(path):
    data, expected = remapping(300)
    data.records.reverse()
    assert modules(data.save(path)) == expected


def test_the_files_of_a_folder_are_merged_by_time(tmp_path):
    data, expected = remapping(300)
    for number, kind in enumerate((9, 10)):
        (tmp_path / f"data.{number}").write_bytes(b"".join(record for record in data.records[3:] if record[0] == kind))
    del data.records[3:]
    data.features[24] = data.words([1])
    assert modules(data.save(tmp_path / "data")) == modules(tmp_path) == expected


@pytest.mark.threads
def test_output_is_the_same_for_any_number_of_threads(path):
    data, chance = with_app(), random.Random(1)
    for index in range(12000):
        pid = chance.choice([0, 7, 8])
        data.sample(pid, APP + chance.randrange(500), [APP + chance.randrange(1, 4) for _ in range(60)],
                    mode=2 if pid else KERNEL, cpu=index % 4)
        data.switch(pid, out=index % 2)
        if index % 100 == 0:
            data.fork(7, 8)
            data.round()
    data.save(path)
    outputs = {profkit("convert", path, "--to", "callgrind", "--split", "cpu", "-o", "-", "--jobs", jobs)
               for jobs in (1, 2, 3)}
    assert len(outputs) == 1


def test_records_beyond_four_gigabytes_are_reached(path):
    data = with_app()
    data.sample(7, APP + 1)
    data.records.append(data.framed(71, data.words([2**32, 0, 0, 0, 0])))  # a hardware trace, left as a hole
    before = b"".join(data.records)
    data.records = []
    data.sample(7, APP + 2)
    with open(path, "wb") as file:
        file.write(data.head(len(before) + 2**32 + len(data.records[0])) + before)
        file.seek(2**32, 1)
        file.write(data.records[0])
        file.write(data.tail(file.tell()))
    assert costs(path) == {"app+0x1": 1000, "app+0x2": 1000}
    path.unlink()


def test_ten_thousand_processes_share_the_maps_of_their_parent(path):
    data = with_app()
    for index in range(10000, 0, -1):
        data.mmap(7, 0x10000000 + 0x1000 * index, 0x1000, "/missing/lib.so")
    for pid in range(8, 10008):
        data.fork(7, pid)
        data.mmap(pid, 0x10001000, 0x1000, "/missing/own.so")
        data.sample(pid, 0x10000000 + 0x1000 * (pid - 7))
    assert modules(data.save(path)) == {"own.so": 1, "lib.so": 9999}
    assert report("info", path)["processes"] == 10001


def test_a_missing_library_is_mentioned_once(path):
    data = with_app()
    for index in range(100):
        data.sample(7, APP + index)
    assert attempt("top", data.save(path)).stderr.count("/missing/app") == 1


def test_a_recording_without_samples_is_valid_and_says_so(path):
    assert report("info", with_app().save(path))["samples"] == 0
    assert "no samples" in refusal("top", path)


def three_samples():
    data = with_app()
    for _ in range(3):
        data.sample(7, APP + 1)
    return data


@pytest.mark.parametrize("pipe", [False, True])
def test_a_cut_file_needs_partial_and_keeps_its_whole_records(path, pipe):
    data = three_samples()
    whole = data.save(path, pipe).read_bytes()
    path.write_bytes(whole[:whole.index(data.records[-1]) + 20])
    assert f"{path}: offset 0x" in refusal("top", path) and "; use --partial" in refusal("top", path)
    assert totals(path, "--partial") == {"cpu-clock": (2, 2000)} and report("info", "--partial", path)["partial"]


def test_a_file_that_is_cut_anywhere_is_refused(path):
    whole = three_samples().as_file()
    for length in range(8, len(whole), 29):
        path.write_bytes(whole[:length])
        assert "offset 0x" in refusal("top", path)


def test_a_sample_whose_chain_overruns_it_is_damage(path):
    data = three_samples()
    data.records[-1] = data.records[-1][:48] + data.words([2**61]) + data.records[-1][56:]
    assert f"offset 0x{data.as_file().index(data.records[-1]):x}: " in refusal("top", data.save(path))
    assert totals(path, "--partial") == {"cpu-clock": (2, 2000)}


def test_a_damaged_description_is_passed_over_only_with_partial(path):
    data = three_samples()
    data.features[HOST] = data.pack("I", 999)
    assert "--partial" in refusal("top", data.save(path))
    assert totals(path, "--partial") == {"cpu-clock": (3, 3000)}


def test_a_cut_before_the_first_sample_is_not_blamed_on_the_recording(path):
    data = three_samples()
    path.write_bytes(data.as_file().split(data.records[0])[0])
    assert "where it is cut" in refusal("top", "--partial", path)


def test_messages_that_were_saved_into_a_stream_are_passed_over(path):
    data = three_samples()
    data.records.insert(-1, b"[ perf record: Woken up 1 times to write data ]\n")
    data.records.append(b"[ perf record: Captured and wrote 0.000 MB - ]\r\n\033[1mdone")
    assert stacks(data.save(path, pipe=True)) == {("app+0x1",): 3000}
    assert "2>&1" in attempt("top", path).stderr


def test_compressed_data_that_expands_without_end_is_refused(path):
    need("zstd")
    data = three_samples()
    data.records.append(data.framed(60, b"") * 2**21)
    data.compress(piece_size=60000)
    assert "limit" in refusal("top", data.save(path))


def test_the_bundled_files_hold_their_samples():
    samples = {file.stem: report("info", file)["samples"] for file in (DATA / "perf").iterdir()}
    assert samples == {"big-endian": 2, "bpf": 3, "branch-records": 2, "compressed": 3, "deferred": 5, "group": 3,
                       "hybrid": 2, "off-cpu": 3, "simpleperf": 1, "stack-dump": 1, "switches": 1, "tasks": 3,
                       "tracepoint-pipe": 3}
