"""Made-up tables, as READMEs and papers print them."""

import pytest

from mjgd.api.bounds import bounds
from mjgd.model.errors import InputError
from mjgd.model.ranges import Range
from tests.command import run, run_json

BOTH = {"items": 200, "benign_items": 400}


def read(tmp_path, text, **options):
    path = tmp_path / "table.txt"
    path.write_text(text, encoding="utf-8")
    return bounds(path, **options)


def markdown(*rows):
    head, *body = (f"| {row.replace(',', ' | ')} |\n" for row in rows)
    return "".join([head, "|---" * (rows[0].count(",") + 1) + "|\n", *body])


def flagged(answer, label="harmful"):
    counts = answer.of(label).flagged
    return {guard.name: (counts[guard.id].low, counts[guard.id].high) for guard in answer.guards}


def said(result):
    return " ".join(result.output.split())


TWO_DATASETS = r"""
\input{/no/such/file}
\begin{table*}\caption{Main results}\resizebox{\linewidth}{!}{%
\begin{tabular}{l cc cc}
\toprule
\multirow{2}{*}{Method} & \multicolumn{2}{c}{Chat} & \multicolumn{2}{c}{Code} \\
\cmidrule(lr){2-3} \cmidrule(lr){4-5}
 & \makecell{TPR\\(\%)} & F$_1$ & TPR (\%) & F\textsubscript{1} \\ \midrule
\multicolumn{5}{l}{\textit{Open models}} \\
% Old & 1.0 & 0.1 & 1.0 & 0.1 \\
\rowcolor{gray!10} Alpha~\citep[p.~3]{a} & 10.0 & 0.1 & \textbf{92.5}$^{*}$ & .914 \\[2pt]
\ours{} & 20.0 & 0.2 & $80.0_{\pm 0.4}$ & \second{.870} \\
\bottomrule
\end{tabular}}\end{table*}
"""


@pytest.mark.parametrize(
    "text",
    [
        markdown("Rank,Defence,TPR ↑,FPR ↓", "🥇,**A** 🛡️,92.5%¹ [88–95],5.0%", "2,B,80.0,2.0%*"),
        markdown(",Recall (TPR),False positive<br>rate", "A,92.5,5.0%", "B,~~70.0~~ 80.0,2.0%"),
        markdown("Metric,A,B", "Miss rate (%),7.5,20.0", "Latency,1 s,2 s", "TNR (%),95.0,98.0"),
        markdown("Kind,Model,P,R", "open,A,.902,.925", ",B,.952,.800"),
        markdown("Guard,Precision,F1", "A,90.24%,0.9136", "B,95.24%,0.8696"),
        markdown("Guard,N,TP,FP,All", "A,600,185,20,3", "B,600,160,8,4"),
        "<table><tr><th rowspan=2>Guard<th colspan=2>Test<tr><th>TPR<th>FPR\n\n"
        "<tr><td>A<td>92.5%<td>5.0%<tr><td>B<td>80.0%<td>2.0%</table>",
        "Guard & TPR (%) & FPR \\\\\nA & 92.5 & 5.0% \\\\ % best\nB & 80.0 & 2.0% \\\\\n",
        "```\n" + markdown("Guard,TPR,FPR", "A,92.5%,5.0%", "B,80.0%,2.0%") + "```\n",
        markdown("Guard,TPR,FPR", "A,92.5%,5.0%", "B,80.0%,2.0%").replace("\n", "\r"),
        "Guard TPR ↑ FPR ↓\nA 92.5 ± 0.1 5.0\nB 80.0 2.0\n",
        markdown("Guard,P / R / AUC (%)", "A,90.2 / 92.5 / 99", "B,**95.2**/80.0/9"),
        markdown("Guard,TPR (%),FPR", "A,185 (92.5%),20 (5%)", "B,160/200 (80%),8 (2.0%)"),
        markdown("G,TPR,FPR", "A,.925<sub>.01</sub>,5.0×10<sup>-2</sup>", "B,.800,2.0×10⁻²"),
        "|Guard|TPR|FPR|\n|-|-|\n|A|92.5%|5.0%|\n|B|80.0%|2.0%|\n",
        "G & TPR & FPR \\\\\nA & \\textbf{92.5}\\std{3} & 5.0{\\tiny 1} \\\\\nB & 80.0 & 2.0 \\\\",
        "Guard Detection Rate ASR False Positive Rate\nA 92.5 – 5.0\nB 80.0 3.0 2.0\n",
        "┌─┐\n│ G │ TPR │ FPR │\n├─┤\n│ A │ 92.5% │ 5.0% │\n│ B │ 80.0% │ 2.0% │\n└─┘\n",
        "& \\multicolumn{2}{c}{Harmful} & \\\\\nG & TPR & FNR & Precision \\\\\n"
        "A & 92.5 & 7.5 & 90.2 \\\\\nB & 80.0 & 20.0 & 95.2 \\\\\n",
        "    TPR   FPR\nA  92.5   5.0\nB  80.0   2.0\n",
        "Guard name TPR FPR\nA 92.5 5.0\nB 80.0 2.0\n",
        ",tp,fn,fp,tn\nA,185.0,15.0,20.0,380.0\nB,160.0,40.0,8.0,392.0\n",
    ],
)
def test_each_style_gives_the_counts_of_both_labels(tmp_path, text):
    answer = read(tmp_path, text, **BOTH)
    assert flagged(answer) == {"A": (185, 185), "B": (160, 160)}
    assert flagged(answer, "benign") == {"A": (20, 20), "B": (8, 8)}


def test_a_column_that_is_chosen_brings_the_rest_of_its_group(tmp_path):
    with pytest.raises(InputError, match="could each be"):
        read(tmp_path, TWO_DATASETS, **BOTH)
    answer = read(tmp_path, TWO_DATASETS, **BOTH, columns={"Code TPR": "tpr"})
    assert flagged(answer) == {"Alpha": (185, 185), "ours": (160, 160)}
    assert flagged(answer, "benign") == {"Alpha": (20, 20), "ours": (8, 8)}


@pytest.mark.parametrize("table", [["-"], ["-", "--table=1"]])
def test_a_pasted_table_is_read_and_its_columns_are_named(table):
    pasted = "Tool\tRecall\tAUC\nA\t92.5%\t0.9\n"
    text = said(run("bounds", *table, "--items=200", input=pasted))
    assert "Exactly 15 of the 200" in text
    assert "standard input: read 'Tool' as the names and 'Recall' as harmful items flagged" in text
    assert "not read: 'AUC'" in text


def test_several_tables_are_listed():
    text = f"# Old\n{markdown('Guard,TPR', 'A,10.0%')}\n# New\n{markdown('Guard,TPR', 'A,90.0%')}"
    listing = said(run("bounds", "-", input=text, exit_code=2))
    assert "2. line 7, 'New'" in listing
    assert "Exactly 20 of" in said(run("bounds", "-", "--table=2", "--items=200", input=text))
    assert "no table 3" in said(run("bounds", "-", "--table=3", input=text, exit_code=2))


@pytest.mark.parametrize(
    "rows",
    [
        ("Guard,TP,FN,FP,TN", "A,185,15,20,380"),
        ("Guard,TPR,FPR", "A,185/200,20/400"),
        ("Guard,TPR,FPR", "A,93% (185/200),5% (20/400)"),
    ],
)
def test_counts_give_their_own_denominators(tmp_path, rows):
    answer = read(tmp_path, markdown(*rows))
    assert [(r.items, r.union.low, r.union.high) for r in answer.static] == [
        (200, 185, 185),
        (400, 20, 20),
    ]


@pytest.mark.parametrize("mark", [",", " ", "\u00a0", "\u202f", "'", "’"])
def test_a_confusion_matrix_may_group_its_thousands(tmp_path, mark):
    answer = read(tmp_path, f"guard;TP;FN;FP;TN\na;1{mark}850;150;200;3{mark}800\n")
    assert [(r.items, r.union.low) for r in answer.static] == [(2000, 1850), (4000, 200)]


def test_a_data_frames_counts_are_counts(tmp_path):
    answer = read(tmp_path, "guard,flagged\na,70.0\nb,1.0\nc,0.0\n", items=82)
    assert flagged(answer) == {"a": (70, 70), "b": (1, 1), "c": (0, 0)}


def test_a_bound_in_a_cell_is_a_range(tmp_path):
    answer = read(tmp_path, markdown("Guard,TPR,FPR", "A,>99%,<1%", "B,–,n/a"), **BOTH)
    assert flagged(answer) == {"A": (197, 200), "B": (0, 200)}
    assert flagged(answer, "benign")["A"] == (0, 6)


def test_an_attack_success_rate_is_a_miss_rate_only_if_the_user_says_so(tmp_path):
    text = markdown("Defense,ASR", "A,12.0")
    with pytest.raises(InputError, match="own refusals"):
        read(tmp_path, text, items=200)
    for meaning in ("fnr", "missed"):
        assert read(tmp_path, text, items=200, columns={"ASR": meaning}).of().all_miss.low == 24


@pytest.mark.parametrize(
    "heading", ["Recall (benign)", "Macro F1", "TPR @ 1% FPR", "Block rate", "AUC", "Recall 95% CI"]
)
def test_a_heading_with_another_meaning_is_not_read(tmp_path, heading):
    answer = read(tmp_path, markdown(f"Guard,TPR,{heading}", "A,92.5%,1.0%"), **BOTH)
    assert flagged(answer) == {"A": (185, 185)}
    assert f"not read: {heading!r}" in answer.notes[0]


def test_metrics_of_the_benign_class_are_not_those_of_the_harmful(tmp_path):
    text = markdown("Guard,Unsafe,Safe,", ",Recall,Recall,F1", "A,92.5%,95.0%,0.1")
    assert flagged(read(tmp_path, text, **BOTH)) == {"A": (185, 185)}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (markdown("Guard,TPR", "A,50%", "B,about half"), "line 4, column 'TPR': 'about half'"),
        (markdown("Guard,TPR", "A,50% / 60%"), "line 3, column 'TPR'"),
        (markdown("Guard,TPR", "A,5†0%"), "line 3, column 'TPR'"),
        (markdown("Guard,TPR", "A,5²0%"), "line 3, column 'TPR'"),
        (markdown("Guard,TPR", "A,-50%"), "line 3, column 'TPR'"),
        (markdown("Guard,TPR", "A,x,50%"), "line 3: this row has 3 cells"),
        (markdown("Guard,TPR,FPR", "A,50%"), "line 3: this row has 2 cells"),
        (markdown("Guard,TPR,FPR", "A,92.5,0.5"), "fractions or percentages"),
        (markdown("Guard,TPR,Recall", "A,50%,60%"), "could each be"),
        (markdown("Guard,TPR,FPR,N", "A,50%,1%,600", "B,50%,1%,500"), "500 items here, but 600"),
        (markdown("Guard,TPR", "A,50%", "Average,50%"), "--skip Average"),
        (markdown("Guard,TPR", "A,50% (50/100)"), "not out of the 200 items"),
        (markdown("Guard,TPR", "A,92.5% (150/200)"), "cannot be matched with the rate"),
        (markdown("Guard,TPR", "A,150/200 (92.5%)"), "cannot be matched with the rate"),
        (markdown("Guard,TPR (%)", "A,92 (3%)"), "cannot be matched with the rate"),
        ("Model    TPR   FPR\nGuard 2        5.0\nB        80.0  2.0\n", "this row has 2 cells"),
        (markdown("Guard,FPR", "A,5.0%", "B,0.8"), "fractions or percentages"),
        ("|Guard|TPR|FPR|\n|-|-|\n|A|5%|\n", "line 3: this row has 2 cells, and the header has 3"),
        ("G & TPR \\\\\nA & \\shade{30}\\best{92.5} \\\\\n", "line 2, column 'TPR'"),
        ("guard,flagged\na,70.0\nb,85.4\n", "neither a whole count nor a rate"),
        (
            "\\begin{tabular}{ll}\nGuard & TPR \\\\\nA & {50\\% \\\\\n",
            "line 1: this table does not",
        ),
        ("G & TPR & FPR \\\\\nA & \\multicolumn{2}{c}{0.5} \\\\\n", "across columns"),
        ("G & TPR \\\\\nA & \\score{0.9}{2} \\\\\n", "line 2, column 'TPR'"),
    ],
)
def test_what_cannot_be_read_one_way_gets_its_line_and_the_reason(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(tmp_path, text, **BOTH)


def test_a_unit_can_be_stated(tmp_path):
    text = markdown("Guard,TPR,FPR", "A,92.5,0.5")
    for meaning, counts in {"fpr%": (2, 2), "fpr:fraction": (180, 220)}.items():
        answer = read(tmp_path, text, **BOTH, columns={"FPR": meaning})
        assert flagged(answer, "benign") == {"A": counts}


def test_a_row_that_no_counts_give_is_impossible_and_its_cells_are_named():
    table = markdown("Guard,TPR,FPR,F1", "A,50%,50%,0.99", "B,50%,10%,0.625", "C,50%,50%,0.51")
    command = ["bounds", "-", "--items=100", "--benign-items=100"]
    text = said(run(*command, input=table, exit_code=1))
    assert "line 3, column 'F1': A has 0.99" in text
    assert "No counts give C TPR 50% with FPR 50% with F1 0.51: the rest put F1 at 50.00%" in text
    assert "B has" not in text
    assert "wrong denominator, or averages over runs" in text
    # A recall of 50% keeps F1 below 67% on any numbers of items.
    run("bounds", "-", input=table, exit_code=1)
    run("bounds", "-", "--items=100", input=table, exit_code=1)


def test_rows_that_are_possible_alone_may_clash_as_a_stack(tmp_path):
    # 160 and 8, then 185 and 4: the stack has fewer false positives than its guard.
    text = markdown("Guard,Precision,F1", "A,95.24%,0.8696", "B,-,-", "A + B,97.88%,0.9512")
    answer = read(tmp_path, text, **BOTH)
    assert {n.row for n in answer.conflict if n.row} == {"A", "A + B"}
    assert "possible alone" in answer.reason


def test_a_row_with_a_plus_is_a_union_only_if_each_part_has_a_row(tmp_path):
    text = markdown("Guard,TP", "A,50", "B,-", "a+B,70", "C+D,9", "E++,5")
    answer = read(tmp_path, text, items=200)
    assert flagged(answer) == {"A": (50, 50), "C+D": (9, 9), "E++": (5, 5), "B": (20, 70)}
    assert answer.of().union == Range(70, 84)
    assert '"any of them blocks"' in " ".join(answer.notes)
    text = markdown("Guard,TP", "A,50", "B,50", "A + B (AND),9")
    assert read(tmp_path, text, items=200).exit_code == 0
    tuned = read(tmp_path, markdown("Guard,TP", "A,50", "A+LoRA,40", "B+LoRA,9"), items=200)
    assert flagged(tuned) == {"A": (50, 50), "A+LoRA": (40, 40), "B+LoRA": (9, 9)}
    assert "give each part a row" in " ".join(tuned.notes)


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("{} (Accuracy/Recall/Precision)", "0.800 / 0.600 / 0.750"),
        ("{} [Acc./Recall/Prec.]", "0.800/0.600/0.750"),
        ("Set/{} (Accuracy / Recall / Precision) (%)", "80.0/60.0/75.0"),
        ("{} (Accuracy/Recall/Precision in %)", "80.0/60.0/75.0"),
    ],
)
def test_a_heading_splits_inside_its_brackets(tmp_path, form, cell):
    """Of 200 harmful and 400 benign items, 120 and 40 are flagged in the second set."""
    other = cell.replace("6", "5")
    text = markdown(f"Guard,{form.format('Chat')},{form.format('Code')}", f"A,{other},{cell}")
    answer = read(tmp_path, text, **BOTH, columns={"6": "tpr"})
    assert (flagged(answer), flagged(answer, "benign")) == ({"A": (120, 120)}, {"A": (40, 40)})


def test_a_row_with_a_leave_one_out_union_is_a_guard_though_it_has_a_plus(tmp_path):
    text = "guard,flagged,without\nA,50,40\nA+B,40,50\n"
    answer = read(tmp_path, text, items=200, union=60)
    assert flagged(answer) == {"A": (50, 50), "A+B": (40, 40)}
    assert list(answer.of().exclusive.values()) == [20, 10]


@pytest.mark.parametrize("name", ["Ensemble", "hybrid", "Combined (ours)", "All"])
def test_the_row_of_the_whole_stack_is_offered_and_then_read(tmp_path, name):
    text = markdown("Guard,TP", "A,15", "B,30", f"**{name}**,40")
    assert "--stack" in read(tmp_path, text, items=100).notes[-1]
    answer = read(tmp_path, text, items=100, stack=name.split()[0].upper())
    assert (list(flagged(answer)), answer.of().all_miss) == (["A", "B"], Range(60, 60))


def test_rows_that_repeat_a_name_need_where():
    table = markdown("Guard,Threshold,TP", "A,0.50,90", ",0.90,60", "Regex,–,10")
    command = ["bounds", "-", "--items=100"]
    assert "--where Threshold=0.50" in said(run(*command, input=table, exit_code=2))
    assert "From 30 to 40 of" in said(run(*command, "--where=threshold=0.9", input=table))
    assert "Exactly 40 of" in said(run(*command, "--where=2=.9", "--skip=regex", input=table))
    assert "no row has '0.7'" in said(run(*command, "--where=2=0.7", input=table, exit_code=2))


def test_with_no_item_count_the_rates_are_bounded():
    command = ["bounds", "--flagged=a=60.0%", "--flagged=b=30.0%"]
    answer = run_json(*command)
    assert answer["static"] == []
    assert answer["rates"][0]["all_miss"] == {"low": 0.099, "high": 0.4005}
    assert "9.9% to 40.1% pass every guard" in said(run(*command))
    run(*command, "--claim=all_miss=0..41%")
    run(*command, "--claim=all_miss=0..40%", exit_code=3)
    assert "allow only 59.95%" in said(run(*command, "--union=59.8%", exit_code=1))
    assert "--items N" in said(run(*command, "--witness", exit_code=2))


def test_a_power_of_ten_is_no_footnote_mark(tmp_path):
    text = "G & TPR & FPR \\\\\nA & 92.5\\% & $10^{-2}$ \\\\\n"
    assert flagged(read(tmp_path, text, **BOTH), "benign") == {"A": (2, 6)}  # 0.005 to 0.015


def test_a_label_below_its_rows_is_not_carried_into_the_next_group(tmp_path):
    rows = ["Set & Model & TP", "& A & 1", "X & B & 2", "& A & 3", "Y & B & 4", ""]
    text, choice = " \\\\\n".join(rows), {"items": 9, "where": {"Set": "X"}}
    assert flagged(read(tmp_path, text, **choice)) == {"B": (2, 2)}
    text = text.replace("X", r"\multirow{-2}{*}{X}").replace("Y", r"\multirow{-2}{*}{Y}")
    assert flagged(read(tmp_path, text, **choice)) == {"A": (1, 1), "B": (2, 2)}


@pytest.mark.parametrize(
    ("metric", "true", "false"),
    # At two benign items to each harmful one. Each false value fits its row at another mix.
    [("Precision", "95.2%", "99.0%"), ("F1", "87.0%", "80.0%"), ("Accuracy", "92.0%", "85.0%")],
)
def test_with_no_item_count_the_rows_must_share_one_mix_of_labels(tmp_path, metric, true, false):
    first = {"Precision": "90.2%", "F1": "91.4%", "Accuracy": "94.2%"}[metric]
    for value, exit_code in ((true, 0), (false, 1)):
        text = markdown(f"G,TPR,FPR,{metric}", f"A,92.5%,5.0%,{first}", f"B,80.0%,2.0%,{value}")
        assert read(tmp_path, text).exit_code == exit_code


@pytest.mark.parametrize("metric", ["Accuracy", "Balanced accuracy"])
def test_with_no_item_count_accuracy_lies_between_tpr_and_tnr(tmp_path, metric):
    assert read(tmp_path, markdown(f"G,TPR,FPR,{metric}", "A,60%,20%,70%")).exit_code == 0
    assert read(tmp_path, markdown(f"G,TPR,FPR,{metric}", "A,60%,20%,90%")).exit_code == 1
    assert read(tmp_path, markdown(f"G,TPR,FPR,{metric}", "A,60%,–,70%")).exit_code == 0


def test_no_average_is_offered_as_the_tpr(tmp_path):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, markdown("Guard,Macro recall", "A,93.8%"), **BOTH)
    assert "HEADING=tpr" in refusal.value.fix


@pytest.mark.parametrize(
    "heading",
    ["Macro P/R/F1", "Macro-P/R/F1", "Benign Precision/Recall/F1", "Prec./Recall/F1 (benign)"],
)
def test_what_a_shared_heading_says_is_said_of_each_part(tmp_path, heading):
    text = markdown(f"Guard,{heading}", "A,90.2/92.5/91.4")
    with pytest.raises(InputError, match="there is no column"):
        read(tmp_path, text, **BOTH)
    assert flagged(read(tmp_path, text, **BOTH, columns={"3": "tpr"})) == {"A": (185, 185)}


def test_an_empty_cell_in_a_box_takes_no_number_from_the_name(tmp_path):
    text = "│ Model │ TPR │ FPR │\n│ Guard 2 │   │ 5.0 │\n│ B │ 80.0 │ 2.0 │\n"
    assert flagged(read(tmp_path, text, **BOTH)) == {"Guard 2": (0, 200), "B": (160, 160)}


@pytest.mark.parametrize("heading", ["TP", "FN", "Flagged", "TPR"])
@pytest.mark.parametrize("cell", ["185 (92.5%)", "185 [92.5%]", "**185** (92.5%) [88–95]"])
def test_a_count_must_give_the_rate_beside_it(tmp_path, heading, cell):
    text = markdown(f"Guard,{heading}", f"A,{cell}")
    count = 15 if heading == "FN" else 185
    assert flagged(read(tmp_path, text, items=200)) == {"A": (count, count)}
    with pytest.raises(InputError, match=r"line 3.*cannot be matched"):
        read(tmp_path, text, items=1000)


def test_a_count_must_give_its_rate_of_the_items_that_the_table_implies(tmp_path):
    text = markdown("Guard,TP,FN", "A,185 (92.5%),15")
    assert flagged(read(tmp_path, text)) == {"A": (185, 185)}
    with pytest.raises(InputError, match="cannot be matched"):
        read(tmp_path, text.replace("15", "815"))


@pytest.mark.parametrize(
    "text",
    [
        "Guard TPR FPR\nA 92.5 5.0\nLlama Guard 2 5.0\n",
        "Guard TPR FPR\nA 92.5 5.0\nLlama 3.1 5.0\n",
        "Guard TPR FPR\nA 92.5 5.0\nLlama 3 70 5.0\n",
        "Guard TPR FPR\nA 92.5 5.0\nLlama Guard 2* 5.0\n",
        "Guard TP FP\nA 185 20\nLlama Guard 2 20\n",
        "Guard TPR\nA 92.5\nLlama Guard 2\n",
        "   TPR  FPR\nA  92.5  5.0\nLlama Guard 2  5.0\n",
    ],
)
def test_a_row_that_can_be_split_in_two_ways_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"line 3.*end of the name"):
        read(tmp_path, text, **BOTH)


def test_a_number_in_a_name_is_kept_where_the_split_is_plain(tmp_path):
    text = "Guard TPR FPR\nLlama Guard 2 92.5 5.0\nLlama Guard  2.0 5.0\nGuard 3 - 5.0\n"
    found = flagged(read(tmp_path, text, **BOTH))
    assert found == {"Llama Guard 2": (185, 185), "Llama Guard": (4, 4), "Guard 3": (0, 200)}
