import pytest

from mjgd.api.bounds import bounds
from mjgd.model.errors import InputError

EXPECTED = {"items": 82, "flagged": {"lakera": 52, "nemo": 70, "kit": 25}, "union": 73}


def from_text(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "table.csv"
    path.write_text(text, encoding=encoding)
    return bounds(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        "guard,flagged\nitems,82\nlakera,52\nnemo,70\nkit,25\nunion,73\n",
        "Table 2\n\nModel;Recall (%);N\nlakera;63,4;82\nnemo;85,4;82\nkit;30,5;82\nUnion;89,0;82\n",
        "guard\tmissed\tn\nlakera\t30\t82\nnemo\t12\t\nkit\t57\t\nunion\t9\t\n",
        "guard,flagged,missed,n\nlakera,52,-,82\nnemo,,14.6%,\nkit,25/82,57,\nall-miss,,9,\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_a_file_gives_what_the_options_give(tmp_path, text, encoding):
    assert from_text(tmp_path, text, encoding).static == bounds(**EXPECTED).static


def test_subsets_and_leave_one_out_have_columns(tmp_path):
    text = 'guard,flagged,without,all\na,5,6,\nb,4,,\nc,3,,\n"a,b",,,2\n'
    options = {"flagged": {"a": 5, "b": 4, "c": 3}, "without": {"a": 6}, "all": {("a", "b"): 2}}
    assert from_text(tmp_path, text, items=9).static == bounds(items=9, **options).static


def test_the_label_chooses_among_rates_and_the_rest_is_said_aloud(tmp_path):
    answer = from_text(tmp_path, "model,TPR,FPR\na,0.90,0.10\n", items=50, label="benign")
    assert answer.of("benign").union.low == 5
    assert "'TPR'" in answer.notes[0]


def test_fractions_beside_percentages_need_their_unit(tmp_path):
    text = "model,recall,tp,fp,tn,precision,f1\na,0.70,140,20,380,87.5,high\n"
    with pytest.raises(InputError, match="--column recall=tpr:fraction"):
        from_text(tmp_path, text, items=200)
    both = from_text(
        tmp_path, text, items=200, benign_items=400, columns={"f1": "ignore", "2": "tpr:fraction"}
    )
    assert (both.of().union.low, both.of().union.high) == (140, 140)


@pytest.mark.parametrize(
    ("row", "options"),
    [("items,200,", {}), ("Total,1.725,0.07", {"items": 200, "skip": ["total"]})],
)
def test_a_row_that_holds_no_rates_does_not_make_fractions_percentages(tmp_path, row, options):
    answer = from_text(tmp_path, f"guard,tpr,fpr\na,0.925,0.05\nb,0.800,0.02\n{row}\n", **options)
    assert [(r.items, r.union.low) for r in answer.static] == [(200, 185)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("guard,flagged\n", "no rows"),
        ("guard,flagged\n,5\n", "line 2: this row names no guard"),
        ("guard,score\na,1\n", "no column `flagged`"),
        ("guard,flagged\na,5\nb,\n", "line 3: the row 'b' has no count"),
        ("guard,flagged\na,5\nTotal,9\n", "line 3: the row 'Total' looks like a summary"),
        ("guard,flagged\na,5\nw/o b,9\n", "line 3: the row 'w/o b' looks like the stack without"),
        ("guard,flagged\na,5\na,6\n", "line 3, column 'flagged': this number is given twice"),
        ("guard,flagged\na,5\nb,five\n", "line 3, column 'flagged': 'five' is not"),
        ("guard,flagged\na,0.5\nb,1\n", "could be a count or a rate"),
        ("guard,recall\na,50\nb,60\n", "could be a count or a rate"),
        ("guard,flagged,n\na,5,80\n", "82 items here, but 80"),
        ("guard,flagged,recall\na,5,0.1\n", "could each be `flagged`"),
    ],
)
def test_a_table_that_cannot_be_read_one_way_is_refused(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        from_text(tmp_path, text, items=82)
