"""Outputs that are sorted, encoded and compressed in many parts."""
import random
import zlib

import pytest

from support import profkit

pytestmark = pytest.mark.threads


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    """Sorted, and enough for the sort to be shared out. Long common prefixes make it break ties more than once."""
    draw = random.Random(1)
    names = [f"f{number:03}" for number in range(200)]
    paths = [("main", *draw.choices(names, k=draw.randrange(16))) for _ in range(300)]
    distinct = sorted({draw.choice(paths) + tuple(draw.choices(names, k=draw.randrange(3))) for _ in range(50000)})
    assert len(distinct) > 3 * 8192
    lines = [f"{';'.join(stack)} {draw.randrange(1, 1000)}\n" for stack in distinct]
    path = tmp_path_factory.mktemp("parts") / "large.folded"
    path.write_text("".join(draw.sample(lines, len(lines))))
    return path, "".join(lines)


@pytest.mark.parametrize("name", ["out.pb.gz", "out.folded.gz", "out.json.gz"])
def test_a_large_output_is_one_gzip_member_whatever_the_jobs(stacks, tmp_path, name):
    source, ordered = stacks
    written = []
    for jobs in (1, 4):
        profkit("convert", source, "-o", tmp_path / name, "--jobs", jobs)
        written.append((tmp_path / name).read_bytes())
    assert written[0] == written[1]
    member = zlib.decompressobj(16 + zlib.MAX_WBITS)  # checks the trailer's sum and size
    assert len(member.decompress(written[1])) > 512 << 10
    assert member.eof and not member.unused_data
    if name != "out.json.gz":
        same_stacks = profkit("convert", tmp_path / name, "--to", "folded", "-o", "-") == ordered
        assert same_stacks  # not compared here, where a failure would take minutes to explain
