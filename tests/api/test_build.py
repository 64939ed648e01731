import hashlib
import zipfile

import pyarrow.parquet as pq
import pytest

import mjgd
from mjgd.packet import atomic
from tests.command import run
from tests.packets import (
    BELLS,
    EXAMPLE,
    built,
    codes,
    contents,
    disclosure,
    example_recipe,
    rewrite,
)


def integers(part, path=()):
    if type(part) is int:
        yield path
    elif isinstance(part, dict | list):
        for key, inner in part.items() if isinstance(part, dict) else enumerate(part):
            yield from integers(inner, (*path, key))


@pytest.mark.parametrize("name", ["packet", "packet.zip"])
@pytest.mark.parametrize("release", ["rows", "patterns"])
def test_a_packet_gives_the_counts_of_its_recipe(tmp_path, name, release):
    mjgd.build(EXAMPLE, output=tmp_path / name, release=release)
    assert zipfile.is_zipfile(tmp_path / name) == name.endswith(".zip")
    assert mjgd.validate(tmp_path / name).verdict == "valid"
    assert mjgd.derive(tmp_path / name).static == mjgd.derive(EXAMPLE).static


def test_changing_any_reported_number_makes_it_invalid(tmp_path):
    packet = built(tmp_path, BELLS)
    document = disclosure(packet)
    parts = {key: document[key] for key in ("reported", "tensors")}
    paths = [
        *integers(parts),
        *integers(document["population"]["static"], ("population", "static")),
    ]
    assert len(paths) > 100
    for number, (*above, last) in enumerate(paths):
        part = document
        for step in above:
            part = part[step]
        change = 1 if number % 2 else -1
        part[last] += change
        rewrite(packet, document)
        assert mjgd.validate(packet).verdict == "invalid", (above, last)
        part[last] -= change


def test_changing_a_byte_of_a_tensor_makes_it_invalid(tmp_path):
    packet = built(tmp_path, BELLS)
    tensor = packet / "tensors" / "patterns.parquet"
    data = tensor.read_bytes()
    for place in (*range(0, len(data), 61), len(data) - 1):
        tensor.write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        assert codes(mjgd.validate(packet), "error") == {"tensor-digest-mismatch"}


def test_ids_are_numbered_and_digested(tmp_path):
    (tmp_path / "r.csv").write_text("id,label,a\nzé,benign,0\n10,harmful,1\n9,harmful,0\n", "utf-8")
    recipe = tmp_path / "r.toml"
    source = '[[source]]\nfiles = "r.csv"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'
    recipe.write_text(source)
    packet = built(tmp_path, recipe)
    rows = pq.read_table(packet / "tensors" / "decisions.parquet").to_pydict()
    assert rows["item_id"] == ["i000000001", "i000000002", "i000000003"]
    digest = hashlib.sha256("2:10,7:harmful,1:9,7:harmful,3:zé,6:benign,".encode()).hexdigest()
    assert disclosure(packet)["population"]["digest"] == digest
    recipe.write_text("publish_ids = true\n" + source)
    packet = built(tmp_path, recipe, force=True)
    assert pq.read_table(packet / "tensors")["item_id"].to_pylist() == ["10", "9", "zé"]
    assert disclosure(packet)["population"]["digest"] == digest


def test_sources_alone_give_a_held_packet_that_lists_what_to_declare(tmp_path):
    recipe = example_recipe(tmp_path)
    recipe.write_text('[[source]]\nfiles = "results.csv"\nlabel = "label"\nguards = ["judge"]\n')
    printed = run("build", recipe, "-o", tmp_path / "p").stdout
    for line in ("rights_basis =", 'name = "judge": version =', "[[routes]]", "repeat_rule ="):
        assert line in " ".join(printed.split())
    assert disclosure(tmp_path / "p")["guards"][0]["version"] is None
    run("validate", tmp_path / "p", exit_code=3)
    run("derive", tmp_path / "p")


@pytest.mark.parametrize(
    ("where", "verdict"), [('channel = "direct"', "valid"), ("judge = 1", "hold")]
)
def test_a_filter_is_recorded_and_one_on_a_verdict_holds_the_packet(tmp_path, where, verdict):
    recipe = example_recipe(
        tmp_path, ('id = "id"', f'id = "id"\nwhere = {{ {where} }}'), ('{ name = "indirect"', "#")
    )
    packet = built(tmp_path, recipe)
    (kept,) = disclosure(packet)["population"]["filters"]
    rows = pq.read_metadata(packet / "tensors" / "decisions.parquet").num_rows
    assert (kept["rows_read"], kept["rows_left_out"]) == (200, 200 - rows)
    assert ("excluded-by-outcome" in codes(mjgd.validate(packet))) == (verdict == "hold")


def test_only_force_replaces_a_packet_and_nothing_replaces_other_files(tmp_path):
    packet = built(tmp_path)
    assert "--force" in run("build", BELLS, "-o", packet, exit_code=2).stderr
    run("build", BELLS, "-o", packet, "--force")
    assert [path.name for path in (packet / "tensors").iterdir()] == ["patterns.parquet"]
    (packet / "notes.txt").write_text("mine")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "thesis.tex").write_text("mine")
    before = contents(tmp_path)
    for target in (packet, tmp_path / "other", tmp_path / "other" / "thesis.tex"):
        assert (
            "never replaced" in run("build", EXAMPLE, "-o", target, "--force", exit_code=2).stderr
        )
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["tensors/notes.txt", "tensors/mine.parquet", "statements/a.doc"])
def test_force_keeps_a_users_file_inside_a_packets_own_folders(tmp_path, name):
    mine = (packet := built(tmp_path)) / name
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert name in run("build", EXAMPLE, "-o", packet, "--force", exit_code=2).stderr
    assert mine.read_text() == "mine"


def test_a_folder_is_replaced_where_the_system_cannot_swap_two(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "_exchange", lambda *_: False)
    built(tmp_path)
    assert mjgd.derive(built(tmp_path, BELLS, force=True)).of().items == 82
    assert [path.name for path in tmp_path.iterdir()] == ["packet"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("rights_basis", "rights_bassis", "Did you mean 'rights_basis'?"),
        ("[identity]", "[identty]", "Did you mean 'identity'?"),
        ('name = "judge"', 'name = "jugde"', "Did you mean 'judge'?"),
        ('{ name = "direct"', '{ name = "drect"', "Did you mean 'direct'?"),
        ('"classifier", "judge"]\nrole', '"clasifier"]\nrole', "Did you mean 'classifier'?"),
        ('version = "4"', "version = 4.10", "guards[1].version"),
        ('version = "4"', 'version = "4"\nnot_applicable = ["direct"]', "hold a verdict"),
        ("[labels]", "[reported]\nunion = 3\n[labels]", "computed, never typed"),
        ('version = "1"', f'version = "1"\ndigest = "{"0" * 64}"', "computed, never typed"),
        ('party = "third"', 'party = "third"\nrepeat_rule = []', "belongs at the top"),
        ("released_on = 2026-12-15", "released_on = 2026-01-01", "before it was observed"),
        ('party = "third"', "party = third", "line 19"),
    ],
)
def test_a_bad_recipe_gets_one_clear_error_and_writes_nothing(tmp_path, old, new, said):
    recipe = example_recipe(tmp_path, (old, new))
    error = run("build", recipe, "-o", tmp_path / "p", exit_code=2).stderr
    assert said in error and "mjgd.toml" in error
    assert [path.name for path in tmp_path.iterdir()] == ["example"]


@pytest.mark.parametrize(
    "path", [r'"data\results.csv"', r'["data\\results.csv"]', r"'data\results.csv'"]
)
def test_a_recipe_saved_on_windows_works(tmp_path, path):
    recipe = example_recipe(tmp_path, ('"results.csv"', path), ("Three guards", "Três guards"))
    (recipe.parent / "data").mkdir()
    (recipe.parent / "results.csv").rename(recipe.parent / "data" / "results.csv")
    recipe.write_bytes(recipe.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    packet = built(tmp_path, recipe)
    assert disclosure(packet)["identity"]["title"].startswith("Três")
    assert mjgd.derive(packet).static == mjgd.derive(EXAMPLE).static


def test_empty_cells_where_a_guard_does_not_apply_are_not_unknown(tmp_path):
    (tmp_path / "r.csv").write_text("kind,a,b\ntext,1,0\ntext,,0\nimage,,1\nimage,,0\n")
    (tmp_path / "r.toml").write_text(
        '[[source]]\nfiles = "r.csv"\nstratum = "kind"\nguards = ["a", "b"]\n'
        '[[guards]]\nname = "a"\nnot_applicable = ["image"]\n'
    )
    results = mjgd.derive(built(tmp_path, tmp_path / "r.toml"))
    assert results.of("unlabelled", "image").all_miss == mjgd.Range(1, 1)
    assert results.unknown_cells == {"a": {"not_recorded": 1}}


def test_no_break_spaces_round_a_key_do_no_harm(tmp_path):
    recipe = example_recipe(tmp_path, ('version = "4"', '\xa0version\xa0=\xa0"4\xa0b"'))
    assert disclosure(built(tmp_path, recipe))["guards"][0]["version"] == "4\xa0b"


@pytest.mark.parametrize(("release", "warned"), [("rows", 0), ("patterns", 1), ("counts", 1)])
def test_a_tiny_group_is_not_hidden_by_patterns_or_counts(tmp_path, release, warned):
    (tmp_path / "r.csv").write_text("label,a\nbenign,1\n" + "harmful,1\nharmful,0\n" * 10)
    (tmp_path / "r.toml").write_text('[[source]]\nfiles = "r.csv"\nlabel = "label"\nguards = "a"')
    notes = mjgd.build(tmp_path / "r.toml", output=tmp_path / "p", release=release).notes
    assert sum("benign has only 1." in note for note in notes) == warned


def test_the_stacks_own_verdicts_are_held_to_their_rows_in_any_order(tmp_path):
    (recipe := tmp_path / "r.toml").write_text(
        '[[source]]\nfiles = "r.csv"\nid = "id"\nguards = ["a"]\nblocked = "final"\n'
    )
    (tmp_path / "r.csv").write_text("id,a,final\nz,1,1\ny,0,0\n")
    run("build", recipe, "-o", tmp_path / "p")
    (tmp_path / "r.csv").write_text("id,a,final\nz,1,0\ny,0,1\n")
    assert "'z'" in run("build", recipe, "-o", tmp_path / "q", exit_code=2).stderr
