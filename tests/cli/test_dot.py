"""The DOT call graph, as graphviz reads it."""
import json

from support import DATA, profkit, tool


def drawn(source, *options):
    """The lines of text of each node by its first line, and each edge's style and lines by its ends."""
    graph = json.loads(tool("dot", "-Tjson", input=profkit("convert", source, "--to", "dot", *options)))

    def lines(item):
        return [step["text"].strip() for step in item.get("_ldraw_", []) if step["op"] == "T"]

    nodes = [{**node, "lines": lines(node)} for node in graph["objects"]]
    names = [node["lines"][0] for node in nodes]
    edges = {(names[edge["tail"]], names[edge["head"]]): (edge.get("style", "solid"), *lines(edge))
             for edge in graph.get("edges", [])}
    return dict(zip(names, nodes)), edges


def folded(tmp_path, *lines):
    (tmp_path / "in.folded").write_bytes(b"".join(line.encode(errors="surrogateescape") + b"\n" for line in lines))
    return tmp_path / "in.folded"


def test_recursion_counts_once_on_nodes_and_edges(tmp_path):
    nodes, edges = drawn(folded(tmp_path, "main;a;b;a;b;a 30", "main;f;f;f 10", "main 60"))
    assert nodes["main"]["lines"] == ["main", "100 (100.0%)", "self 60 (60.0%)"]
    assert nodes["b"]["lines"] == ["b", "30 (30.0%)"]
    assert edges == {("main", "a"): ("solid", "30.0%"), ("a", "b"): ("solid", "30.0%"), ("b", "a"): ("solid", "30.0%"),
                     ("main", "f"): ("solid", "10.0%"), ("f", "f"): ("solid", "10.0%")}


def test_colour_follows_inclusive_cost_and_size_self_cost(tmp_path):
    nodes, _ = drawn(folded(tmp_path, "main;hot 95", "main;cold 5"))
    blue = {name: int(node["fillcolor"][5:], 16) for name, node in nodes.items()}
    assert blue["main"] < blue["hot"] < blue["cold"]
    assert int(nodes["main"]["fontsize"]) < int(nodes["cold"]["fontsize"]) < int(nodes["hot"]["fontsize"])


def test_calls_through_small_functions_are_dashed(tmp_path):
    source = folded(tmp_path, *(f"main;small{i};malloc 1" for i in range(300)))
    nodes, edges = drawn(source)
    assert set(nodes) == {"main", "malloc"} and edges == {("main", "malloc"): ("dashed", "100.0%")}
    profkit("convert", source, "-o", tmp_path / "graph.callgrind")
    assert drawn(tmp_path / "graph.callgrind")[1] == {("main", "malloc"): ("dashed",)}


def test_a_long_chain_of_callers_leaves_room_for_the_work(tmp_path):
    chain = ";".join(f"layer{i}" for i in range(100))
    source = folded(tmp_path, f"{chain};work 7", f"{chain};rest 3")
    nodes, _ = drawn(source)
    assert len(nodes) == 60 and {"work", "rest"} < set(nodes)
    nodes, _ = drawn(source, "--min-share", "50")
    assert len(nodes) == 101 and "rest" not in nodes


def test_counted_calls_and_modules_are_shown():
    nodes, edges = drawn(DATA / "callgrind" / "valgrind.callgrind")
    assert nodes["is_even"]["lines"] == ["is_even", "[app]", "self 250 (35.4%)", "6 calls"]
    assert edges["main", "is_even"] == ("solid", "56.7%", "1 call")


def test_names_stay_text(tmp_path):
    names = ['say "hi"', "C:\\new\\N", "a&amp<b>|{c}", "ends\\", "é"]
    nodes, _ = drawn(folded(tmp_path, *(f"{name} 1" for name in [*names, "bad\x01\udcff", "x" * 100000])))
    assert set(nodes) == {*names, "bad\\x01\ufffd", "x" * 36}
